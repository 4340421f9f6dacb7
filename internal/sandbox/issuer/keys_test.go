package issuer_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/moonitoring/terraform-provider-moonitoring/internal/sandbox/issuer"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPEMCertificate_VerifiesToken(t *testing.T) {
	tokenIssuer, mux, response := issuer.New("https://issuer.example.com"), http.NewServeMux(), httptest.NewRecorder()
	tokenIssuer.RegisterRoutes(mux)
	mux.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, tokenIssuer.CertsURL(), nil))
	var certificatesByKeyID map[string]string
	if err := json.Unmarshal(response.Body.Bytes(), &certificatesByKeyID); err != nil {
		t.Fatal(err)
	}

	token := mustSucceed(jose.ParseSignedCompact(mustSucceed(tokenIssuer.GetToken("a@p.iam.gserviceaccount.com", "audience")), []jose.SignatureAlgorithm{jose.RS256}))
	block, _ := pem.Decode([]byte(certificatesByKeyID[token.Signatures[0].Header.KeyID]))
	if block == nil || block.Type != "CERTIFICATE" {
		t.Fatalf("there is no certificate for the token's key ID in %v", certificatesByKeyID)
	}
	if _, err := token.Verify(mustSucceed(x509.ParseCertificate(block.Bytes)).PublicKey); err != nil {
		t.Error(err)
	}
}
