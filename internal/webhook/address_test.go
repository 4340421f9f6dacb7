package webhook

import (
	"strings"
	"testing"
)

var validAddresses = map[string]string{
	"https://hooks.example.com":                        "https://hooks.example.com",
	"\tHTTPS://Hooks.Example.COM:443/\r\n":             "https://hooks.example.com",
	"https://hooks.example.com.:0443/?":                "https://hooks.example.com",
	"https://hooks.example.com:/":                      "https://hooks.example.com",
	"https://hooks.example.com?Farm=7":                 "https://hooks.example.com/?Farm=7",
	"https://hooks.example.com:8443/Herd/":             "https://hooks.example.com:8443/Herd/",
	"https://hooks.example.com/a%2Fb?q=%23&a=b":        "https://hooks.example.com/a%2Fb?q=%23&a=b",
	"https://MÜHLE.example.com/kühe":                   "https://xn--mhle-0ra.example.com/k%C3%BChe",
	"https://hooks.example.com/farm%2F12/é":            "https://hooks.example.com/farm%2F12/%C3%A9",
	"https://hooks.example.com/a%3Bb/{id}|%2f":         "https://hooks.example.com/a%3Bb/%7Bid%7D%7C%2f",
	"https://hooks-1274716978006.europe-west8.run.app": "https://hooks-1274716978006.europe-west8.run.app",
	"https://r3---herd.example.com":                    "https://r3---herd.example.com",
	"https://notmoonitoring.com":                       "https://notmoonitoring.com",
	"https://moonitoring.com.example.com":              "https://moonitoring.com.example.com",
	"https://8.8.8.8":                                  "https://8.8.8.8",
	"https://[::ffff:8.8.8.8]":                         "https://8.8.8.8",
	"https://[2606:4700:0:0:0:0:0:1111]:443/Cow":       "https://[2606:4700::1111]/Cow",
}

var invalidAddressesByError = map[string][]string{
	"must start with https://": {"", "hooks.example.com", "http://hooks.example.com", "https:hooks.example.com", "https:///path"},
	"private, loopback or reserved": {
		"https://127.0.0.1", "https://10.1.2.3", "https://172.16.0.1.", "https://192.168.0.1:8443", "https://169.254.169.254", "https://100.64.0.1",
		"https://0.0.0.0", "https://224.0.0.1", "https://255.255.255.255", "https://１２７．０．０．１", "https://[::1]", "https://[::]", "https://[fd00::1]",
		"https://[fe80::1%25eth0]", "https://[::ffff:10.0.0.1]", "https://[::10.0.0.1]", "https://[64:ff9b::a00:1]", "https://[2002:a00:1::]",
	},
	"can hide a private one": {"https://127.1", "https://2130706433", "https://0x7F000001", "https://0177.0.0.1", "https://010.0.0.1"},
	"local name":             {"https://localhost", "https://LOCALHOST.", "https://a.localhost", "https://barn", "https://barn.local", "https://metadata.google.internal", "https://nas.home.arpa"},
	"own domain":             {"https://moonitoring.com", "https://Access.Moonitoring.com./x"},
	"own services":           {"https://access-backend-274716978006.europe-west8.run.app", "https://Tag---farm-274716978006.us-east1.run.app./x"},
	"user name or password":  {"https://me:secret@hooks.example.com", "https://hooks.example.com@10.0.0.1"},
	"fragment":               {"https://hooks.example.com/#secret", "https://hooks.example.com/#"},
	"white space":            {"https://hooks.example.com/a b", "https://hooks.example.com/?secret\nb"},
	"isn't a valid":          {"https://hooks..example.com", "https://hooks_1.example.com", "https://:443", "https://hooks.example.com/%secret", "https://localhost。", "https://a.\xa5"},
	"between 1 and 65535":    {"https://hooks.example.com:0", "https://hooks.example.com:65536"},
	"longer than":            {"https://hooks.example.com/" + strings.Repeat("a", MaxAddressLength), "https://hooks.example.com/" + strings.Repeat("ü", 900)},
}

func TestParseAddress(t *testing.T) {
	for text, expected := range validAddresses {
		if actual, err := ParseAddress(text); actual != expected || err != nil {
			t.Errorf("ParseAddress(%q) = %q, %v; expected %q", text, actual, err, expected)
		}
	}
	for expectedErrorText, inputs := range invalidAddressesByError {
		for _, text := range inputs {
			if _, err := ParseAddress(text); err == nil || !strings.Contains(err.Error(), expectedErrorText) || strings.Contains(err.Error(), "secret") {
				t.Errorf("ParseAddress(%.60q) fails with %v; expected %q, and no secret", text, err, expectedErrorText)
			}
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for text := range validAddresses {
		f.Add(text)
	}
	for _, inputs := range invalidAddressesByError {
		f.Add(inputs[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		assertIdempotent(t, ParseAddress, text)
		assertIdempotent(t, ParseAudience, text)
	})
}

func assertIdempotent(t *testing.T, parseText func(string) (string, error), text string) {
	t.Helper()
	normalizedText, err := parseText(text)
	if err != nil {
		return
	}
	if renormalizedText, err := parseText(normalizedText); renormalizedText != normalizedText || err != nil {
		t.Fatalf("parsing %q returned %q, and parsing that result returned %q, %v", text, normalizedText, renormalizedText, err)
	}
}
