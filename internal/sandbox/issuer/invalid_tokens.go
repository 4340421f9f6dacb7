package issuer

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// Defect identifies the single property that makes a test token invalid.
type Defect int

// The token defects that a receiver must detect.
const (
	NoDefect Defect = iota
	MissingToken
	MalformedToken
	UnsignedToken
	ForgedSignature
	UnknownKeyID
	UnexpectedAlgorithm
	ExpiredToken
	IncorrectIssuer
	AudienceWithSuffix
	AudienceWithPrefix
	TruncatedAudience
	EmailInOtherProject
	EmailInSameProject
	MissingEmail
	UnverifiedEmail
	defectCount
)

var getUntrustedKey = sync.OnceValues(newKey)

// NewTestTokens returns a token for each Defect. The token for NoDefect is valid.
func (i *Issuer) NewTestTokens(account, audience string) (map[Defect]string, error) {
	tokens := map[Defect]string{}
	for defect := range defectCount {
		token, err := i.newInvalidToken(account, audience, defect)
		if err != nil {
			return nil, err
		}
		tokens[defect] = token
	}
	return tokens, nil
}

// newInvalidToken makes each invalid claim similar to the valid value, to detect prefix, suffix and substring comparisons.
func (i *Issuer) newInvalidToken(account, audience string, defect Defect) (string, error) {
	key, err := getSigningKey()
	if err != nil {
		return "", err
	}
	claims := i.newClaims(account, audience, time.Now())
	switch defect {
	case MissingToken:
		return "", nil
	case MalformedToken:
		return "not-a-token", nil
	case UnsignedToken:
		return newUnsignedToken(key.KeyID, claims)
	case ForgedSignature:
		var untrustedKeyPair jose.JSONWebKey
		untrustedKeyPair, err = getUntrustedKey()
		key.Key = untrustedKeyPair.Key
	case UnknownKeyID:
		key, err = getUntrustedKey()
	case UnexpectedAlgorithm:
		// Algorithm confusion: a library that trusts the alg header uses the public key as the HMAC secret.
		var publicKeyDER []byte
		publicKeyDER, err = x509.MarshalPKIXPublicKey(key.Public().Key)
		key.Key, key.Algorithm = pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicKeyDER}), string(jose.HS256)
	case ExpiredToken:
		claims = i.newClaims(account, audience, time.Now().Add(-2*tokenLifetime))
	case IncorrectIssuer:
		claims["iss"] = i.url + "/other"
	case AudienceWithSuffix:
		claims["aud"] = audience + "-other"
	case AudienceWithPrefix:
		claims["aud"] = "other-" + audience
	case TruncatedAudience:
		characters := []rune(audience)
		claims["aud"] = string(characters[:len(characters)/2])
	case EmailInOtherProject:
		claims["email"] = strings.Replace(account, ".iam.", "-other.iam.", 1)
	case EmailInSameProject:
		claims["email"] = "other-" + account
	case MissingEmail:
		delete(claims, "email")
		delete(claims, "email_verified")
	case UnverifiedEmail:
		claims["email_verified"] = false
	}
	if err != nil {
		return "", err
	}
	return signClaims(key, claims)
}

// newUnsignedToken encodes the token directly, because go-jose rejects the algorithm "none".
func newUnsignedToken(keyID string, claims map[string]any) (string, error) {
	header := fmt.Appendf(nil, `{"alg":"none","kid":%q,"typ":"JWT"}`, keyID)
	payload, err := json.Marshal(claims)
	return base64.RawURLEncoding.EncodeToString(header) + "." + base64.RawURLEncoding.EncodeToString(payload) + ".", err
}
