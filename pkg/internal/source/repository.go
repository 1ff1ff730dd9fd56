package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/helmpath"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/helm-sequence/helm-sequence/pkg/config"
)

// repository is a server with its credentials.
type repository struct {
	config.Repository
	password string
	helmName string // what Helm calls it, if it is Helm's
}

func (f *Fetcher) readHelmRepositories() (map[string]repository, error) {
	file, err := repo.LoadFile(f.Settings.RepositoryConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	known := map[string]repository{}
	for _, e := range file.Repositories {
		known[e.Name] = repository{password: e.Password, helmName: e.Name, Repository: config.Repository{
			URL: e.URL, Username: e.Username, CAFile: config.Path(e.CAFile), CertFile: config.Path(e.CertFile), KeyFile: config.Path(e.KeyFile),
			InsecureSkipTLSVerify: config.SwitchOf(e.InsecureSkipTLSverify), PassCredentials: config.SwitchOf(e.PassCredentialsAll),
		}}
	}
	return known, nil
}

// withFlags lays the command line's credentials and TLS settings over a repository's.
func (f *Fetcher) withFlags(r repository) repository {
	if f.Flags == nil {
		return r
	}
	given := f.Flags.Repository
	r.Username, r.password = cmp.Or(given.Username, r.Username), cmp.Or(f.Flags.Password, r.password)
	r.CAFile, r.CertFile, r.KeyFile = cmp.Or(given.CAFile, r.CAFile), cmp.Or(given.CertFile, r.CertFile), cmp.Or(given.KeyFile, r.KeyFile)
	r.InsecureSkipTLSVerify, r.PassCredentials = cmp.Or(given.InsecureSkipTLSVerify, r.InsecureSkipTLSVerify), cmp.Or(given.PassCredentials, r.PassCredentials)
	r.PlainHTTP = cmp.Or(given.PlainHTTP, r.PlainHTTP)
	return r
}

// repositoryNamed splits repository/chart. The file's repositories come before Helm's.
func (f *Fetcher) repositoryNamed(ref string) (repository, string, error) {
	if f.Flags != nil && f.Flags.Repository.URL != "" {
		return f.withFlags(repository{Repository: f.Flags.Repository}), ref, nil
	}
	alias, name, _ := strings.Cut(ref, "/")
	if declared, found := f.Site.Repositories[alias]; found {
		return repository{Repository: declared}, name, nil
	}
	helms, err := f.helmRepos()
	if added, found := helms[alias]; found || err != nil {
		return f.withFlags(added), name, err
	}
	return repository{}, "", fmt.Errorf("there is no such folder, and no repository named %q in the file or in Helm", alias)
}

// repositoryAt returns the known repository that an address lies under, for its credentials.
func (f *Fetcher) repositoryAt(address string) repository {
	var candidates []repository
	for _, name := range slices.Sorted(maps.Keys(f.Site.Repositories)) {
		candidates = append(candidates, repository{Repository: f.Site.Repositories[name]})
	}
	helms, _ := f.helmRepos()
	for _, name := range slices.Sorted(maps.Keys(helms)) {
		candidates = append(candidates, helms[name])
	}
	best, length := repository{Repository: config.Repository{URL: address}}, 0
	for _, candidate := range candidates {
		if base := strings.TrimSuffix(candidate.URL, "/") + "/"; strings.HasPrefix(address+"/", base) && len(base) > length {
			best, length = candidate, len(base)
		}
	}
	if best.helmName = ""; f.Flags != nil && f.Flags.Chart == address {
		return f.withFlags(best)
	}
	return best
}

func (f *Fetcher) password(r repository) (string, error) {
	password := r.password
	if r.PasswordEnv != "" {
		if password = os.Getenv(r.PasswordEnv); password == "" {
			return "", fmt.Errorf("the repository's password should be in the environment variable %s, which is not set", r.PasswordEnv)
		}
	}
	f.Secrets.Add(password)
	return password, nil
}

// index holds only what picking a version needs, since a public index has tens of megabytes of the rest.
type index struct {
	Entries map[string][]struct {
		Version, Digest string
		URLs            []string `yaml:"urls"`
	}
}

func (f *Fetcher) index(ctx context.Context, from repository) (index, error) {
	return f.indexes.get(from.URL, func() (parsed index, err error) {
		text, err := os.ReadFile(filepath.Join(f.Settings.RepositoryCache, helmpath.CacheIndexFile(from.helmName)))
		if err != nil || from.helmName == "" || f.Flags == nil {
			address, err := repo.ResolveReferenceURL(from.URL, "index.yaml")
			if err != nil {
				return parsed, err
			}
			if text, err = f.get(ctx, from, address); err != nil {
				return parsed, err
			}
		}
		if err := yaml.Unmarshal(text, &parsed); err != nil || parsed.Entries == nil {
			return parsed, fmt.Errorf("%s has no valid index.yaml, so it is not a chart repository", f.display(from.URL))
		}
		return parsed, nil
	})
}

func (f *Fetcher) inRepository(ctx context.Context, from repository, name, version string) (located, error) {
	listed, err := f.index(ctx, from)
	if err != nil {
		return located{}, err
	}
	versions := repo.NewIndexFile()
	for _, entry := range listed.Entries[name] {
		if len(entry.URLs) > 0 {
			metadata := &chart.Metadata{Name: name, Version: entry.Version}
			versions.Entries[name] = append(versions.Entries[name], &repo.ChartVersion{Metadata: metadata, URLs: entry.URLs, Digest: entry.Digest})
		}
	}
	if len(versions.Entries) == 0 {
		return located{}, fmt.Errorf("%s has no chart named %q", f.display(from.URL), name)
	}
	versions.SortEntries()
	chosen, err := versions.Get(name, version)
	if err != nil {
		return located{}, fmt.Errorf("%s has no version that matches %q; the newest is %s", f.display(from.URL), version, versions.Entries[name][0].Version)
	}
	address, err := repo.ResolveReferenceURL(from.URL, chosen.URLs[0])
	if err != nil {
		return located{}, err
	} else if strings.HasPrefix(address, "oci://") {
		return f.inRegistry(f.repositoryAt(address), address, chosen.Version)
	}
	place := f.atURL(ctx, from, address)
	place.digest = strings.TrimPrefix(chosen.Digest, "sha256:")
	return place, nil
}
