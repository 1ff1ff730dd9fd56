// Command cluster writes what scripts/cluster.sh needs into a folder: a certificate, tokens, kubeconfigs and free ports.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

func main() {
	if err := prepare(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// listen keeps below the ports that the system hands out, since ours are free until a program
// binds them, and again while the API server restarts.
func listen() (listener net.Listener, err error) {
	for range 100 {
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20000+mathrand.IntN(10000))); err == nil {
			break
		}
	}
	return listener, err
}

func prepare(dir string) error {
	ports, listing := map[string]int{}, ""
	for _, name := range []string{"api", "etcd", "peer", "kubelet"} {
		listener, err := listen()
		if err != nil {
			return err
		}
		defer listener.Close()
		ports[name] = listener.Addr().(*net.TCPAddr).Port
		listing += fmt.Sprintf("%s_port=%d\n", name, ports[name])
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	tokens := ""
	for user, file := range map[string]string{"admin": "kubeconfig", "system": "system.kubeconfig"} {
		token := rand.Text()
		tokens += fmt.Sprintf("%s,%s,%s,system:masters\n", token, user, user)
		err = errors.Join(err, clientcmd.WriteToFile(api.Config{
			Clusters:       map[string]*api.Cluster{"local": {Server: fmt.Sprintf("https://127.0.0.1:%d", ports["api"]), CertificateAuthorityData: certificate}},
			AuthInfos:      map[string]*api.AuthInfo{user: {Token: token}},
			Contexts:       map[string]*api.Context{"local": {Cluster: "local", AuthInfo: user}},
			CurrentContext: "local",
		}, filepath.Join(dir, file)))
	}
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "tokens.csv": []byte(tokens), "ports": []byte(listing)} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}
