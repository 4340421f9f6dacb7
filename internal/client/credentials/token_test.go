package credentials

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFile_AcceptsCommonEncodings(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("t0ken\r\n")
	for content, expectedErr := range map[string]string{
		"t0ken": "", "\uFEFFt0ken\r\n\r\n": "", "\tBearer t0ken\n": "", utf16: "",
		"\n": "empty", "Bearer \n": "empty", "t0ken\nt0ken": "on one line", strings.Repeat("t0ken", 20_000): "longer than",
	} {
		path := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		token, err := NewFileSource(path).GetToken(t.Context())
		switch {
		case expectedErr == "" && (err != nil || token.AccessToken != "t0ken"):
			t.Errorf("%.20q: got %v, %v", content, token, err)
		case expectedErr != "" && (!strings.Contains(fmt.Sprint(err), expectedErr) || strings.Contains(fmt.Sprint(err), "t0ken")):
			t.Errorf("%.20q fails with %v; expected %q, and no token", content, err, expectedErr)
		}
	}
}

func TestParseToken_PreservesValidTokens(t *testing.T) {
	for _, token := range []string{"eyJhbGci.eyJzdWIi.Sfl-_Kx", "ya29.a0Af/+~b==", "YQ==.Yg==.Yw==", "12|abcDEF", "00D!AQ.x", "id:secret", "nullable"} {
		if actual, err := ParseToken(token); actual != token {
			t.Errorf("%s: got %q, %v", token, actual, err)
		}
	}
}
