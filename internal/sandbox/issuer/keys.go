package issuer

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	keysPath = "/.well-known/jwks.json"
	// certsPath matches the path at which Google serves its keys as PEM certificates.
	certsPath = "/oauth2/v1/certs"
)

// RSA key generation is slower than sandbox startup, so each process generates one key lazily.
var (
	getSigningKey   = sync.OnceValues(newKey)
	getCertificates = sync.OnceValues(newCertificates)
)

func newKey() (jose.JSONWebKey, error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	return jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.RS256), Use: "sig"}, err
}

// newCertificates maps the key's ID to a self-signed certificate, which is Google's format.
func newCertificates() (map[string]string, error) {
	key, err := getSigningKey()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "moonitoring-sandbox"},
		NotBefore: time.Now().AddDate(0, 0, -1),
		NotAfter:  time.Now().AddDate(10, 0, 0),
		KeyUsage:  x509.KeyUsageDigitalSignature,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public().Key, key.Key)
	return map[string]string{key.KeyID: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))}, err
}

// KeysURL returns the URL of the JWKS.
func (i *Issuer) KeysURL() string { return i.url + keysPath }

// CertsURL returns the URL of the signing keys as PEM certificates, which Google's Node.js and Python libraries read.
func (i *Issuer) CertsURL() string { return i.url + certsPath }

// RegisterRoutes adds the OpenID discovery, JWKS and PEM certificate handlers to mux.
func (i *Issuer) RegisterRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, map[string]any{
			"issuer":                                i.url,
			"jwks_uri":                              i.KeysURL(),
			"response_types_supported":              []string{"id_token"},
			"subject_types_supported":               []string{"public"},
			"id_token_signing_alg_values_supported": []jose.SignatureAlgorithm{jose.RS256},
		}, nil)
	})
	mux.HandleFunc("GET "+keysPath, func(w http.ResponseWriter, _ *http.Request) {
		key, err := getSigningKey()
		writeJSON(w, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}}, err)
	})
	mux.HandleFunc("GET "+certsPath, func(w http.ResponseWriter, _ *http.Request) {
		certificatesByKeyID, err := getCertificates()
		writeJSON(w, certificatesByKeyID, err)
	})
}

func writeJSON(w http.ResponseWriter, document any, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(document)
}
