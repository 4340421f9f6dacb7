// Package issuer emulates Google's OpenID Connect token issuer.
package issuer

import (
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	tokenLifetime = time.Hour
	// accountID has the format of a Google service account ID: 21 digits.
	accountID = "100000000000000000001"
)

// Issuer signs tokens. The iat and exp claims use the wall clock, because receivers validate them against the wall clock.
type Issuer struct {
	url string

	mu          sync.Mutex
	tokenCache  map[[2]string]func() (string, error)
	renewalTime time.Time
}

// New returns the issuer that is served at url.
func New(url string) *Issuer { return &Issuer{url: url} }

// GetToken returns a cached token with at least half of its lifetime remaining.
func (i *Issuer) GetToken(account, audience string) (string, error) {
	i.mu.Lock()
	// Round(0) strips the monotonic reading, because the monotonic clock stops during system suspend.
	if now := time.Now().Round(0); now.After(i.renewalTime) {
		i.tokenCache, i.renewalTime = map[[2]string]func() (string, error){}, now.Add(tokenLifetime/2)
	}
	cacheKey := [2]string{account, audience}
	getToken := i.tokenCache[cacheKey]
	if getToken == nil {
		getToken = sync.OnceValues(func() (string, error) { return i.newToken(account, audience) })
		i.tokenCache[cacheKey] = getToken
	}
	i.mu.Unlock()
	return getToken()
}

func (i *Issuer) newToken(account, audience string) (string, error) {
	key, err := getSigningKey()
	if err != nil {
		return "", err
	}
	return signClaims(key, i.newClaims(account, audience, time.Now()))
}

func (i *Issuer) newClaims(account, audience string, issueTime time.Time) map[string]any {
	return map[string]any{
		"iss": i.url, "aud": audience, "sub": accountID, "azp": accountID,
		"email": account, "email_verified": true,
		"iat": issueTime.Unix(), "exp": issueTime.Add(tokenLifetime).Unix(),
	}
}

func signClaims(key jose.JSONWebKey, claims map[string]any) (string, error) {
	options := new(jose.SignerOptions).WithType("JWT").WithHeader("kid", key.KeyID)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key.Key}, options)
	if err != nil {
		return "", err
	}
	return jwt.Signed(signer).Claims(claims).Serialize()
}
