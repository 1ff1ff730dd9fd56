// Command cluster writes what scripts/cluster.sh needs into a folder: a certificate, tokens, kubeconfigs and free ports.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log"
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

func prepare(dir string) error {
	ports, listing := map[string]int{}, ""
	for _, name := range []string{"api", "etcd", "peer", "kubelet"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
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
