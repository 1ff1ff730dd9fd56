package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/transport"

	"github.com/helm-sequence/helm-sequence/pkg/config"
	"github.com/helm-sequence/helm-sequence/pkg/internal/charts"
)

const downloadTimeout = 5 * time.Minute

var errTooLarge = fmt.Errorf("the download is past the limit of %d MiB", charts.MaxBytes>>20)

// bounded refuses a response that is past the limit, for whichever library reads it.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.next.RoundTrip(request)
	if err != nil {
		return nil, err
	} else if response.ContentLength > charts.MaxBytes {
		response.Body.Close()
		return nil, errTooLarge
	}
	response.Body = http.MaxBytesReader(nil, response.Body, charts.MaxBytes)
	return response, nil
}

func (r repository) client() (*http.Client, error) {
	tls := transport.TLSConfig{CertFile: string(r.CertFile), KeyFile: string(r.KeyFile), Insecure: r.InsecureSkipTLSVerify == config.On}
	if !tls.Insecure {
		tls.CAFile = string(r.CAFile)
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.DisableCompression, base.ResponseHeaderTimeout = true, time.Minute
	var err error
	base.TLSClientConfig, err = transport.TLSConfigFor(&transport.Config{TLS: tls})
	return &http.Client{Transport: bounded{base}, Timeout: downloadTimeout}, err
}

// get downloads from a repository, or through a downloader plugin. Credentials go only to the repository's own host and port.
func (f *Fetcher) get(ctx context.Context, from repository, address string) ([]byte, error) {
	password, err := f.password(from)
	if err != nil {
		return nil, err
	}
	home, _ := url.Parse(from.URL)
	trusts := func(target *url.URL) bool {
		return from.PassCredentials == config.On || home != nil && target != nil && target.Scheme == home.Scheme && target.Host == home.Host
	}
	if !isHTTP(address) {
		if target, _ := url.Parse(address); !trusts(target) {
			from.Username, password = "", ""
		}
		return f.viaPlugin(ctx, from, password, address)
	}
	client, err := from.client()
	if err != nil {
		return nil, err
	}
	defer client.CloseIdleConnections()
	authorize := func(request *http.Request) {
		if request.Header.Del("Authorization"); trusts(request.URL) && from.Username+password != "" {
			request.SetBasicAuth(from.Username, password)
		}
	}
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if authorize(next); len(via) >= 10 {
			return errors.New("too many redirects")
		}
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid URL", f.display(address))
	}
	authorize(request)
	body, err := read(client, request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.display(address), err)
	}
	return body, nil
}

func isHTTP(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

func read(client *http.Client, request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if failure := (*url.Error)(nil); errors.As(err, &failure) {
		return nil, failure.Err // without the URL, which may hold credentials
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	body, err := io.ReadAll(response.Body)
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return nil, errTooLarge
	}
	return body, err
}
