package source

import (
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/registry"

	"github.com/helm-sequence/helm-sequence/pkg/config"
)

// inRegistry uses the repository's credentials if it has any, and Helm's logins otherwise.
func (f *Fetcher) inRegistry(from repository, ref, version string) (located, error) {
	connection, err := from.client()
	if err != nil {
		return located{}, err
	}
	password, err := f.password(from)
	if err != nil {
		return located{}, err
	}
	options := []registry.ClientOption{
		registry.ClientOptCredentialsFile(f.Settings.RegistryConfig), registry.ClientOptHTTPClient(connection),
		registry.ClientOptWriter(io.Discard), registry.ClientOptEnableCache(true), registry.ClientOptBasicAuth(from.Username, password),
	}
	if from.PlainHTTP == config.On {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return located{}, err
	}
	address, err := url.Parse(ref)
	if err == nil {
		address, err = client.ValidateReference(ref, version, address)
	}
	if err != nil {
		return located{}, err
	}
	tagged := strings.TrimPrefix(address.String(), "oci://")
	return located{
		name: strings.Replace(path.Base(tagged), ":", "-", 1) + ".tgz",
		archive: func() ([]byte, error) {
			pulled, err := client.Pull(tagged)
			if err != nil {
				return nil, fmt.Errorf("cannot pull %s: %w", tagged, err)
			}
			return pulled.Chart.Data, nil
		},
		provenance: func() ([]byte, error) {
			pulled, err := client.Pull(tagged, registry.PullOptWithChart(false), registry.PullOptWithProv(true))
			if err != nil {
				return nil, err
			}
			return pulled.Prov.Data, nil
		},
	}, nil
}
