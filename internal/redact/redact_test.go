package redact

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

const secret = `p/w "é😀"&<x> +9?>Zq~`

func TestEveryEncodingIsHiddenWhereverItIsCut(t *testing.T) {
	inJSON := func(text string) string {
		quoted, _ := json.Marshal(text)
		return string(quoted[1 : len(quoted)-1])
	}
	set := New(secret)
	for _, form := range []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret), strings.ToLower(url.QueryEscape(secret)),
		url.QueryEscape(url.QueryEscape(secret)), inJSON(secret), inJSON(inJSON(secret)), inJSON(url.PathEscape(secret)),
		`p\/w \"\u00E9\ud83d\ude00\"&<x> +9?>Zq~`, html.EscapeString(secret), strings.Trim(strconv.QuoteToASCII(secret), `"`),
		base64.RawStdEncoding.EncodeToString([]byte(secret)), base64.RawURLEncoding.EncodeToString([]byte(secret)),
	} {
		if got := set.Hide("see "+form+" here", 200); got != "see "+Mask+" here" {
			t.Errorf("%s gives %s", form, got)
		}
		for limit := 1; limit <= len(form); limit++ {
			if got := set.Hide(form, limit); got != Mask {
				t.Errorf("%s cut at %d gives %s", form, limit, got)
			}
		}
	}
}

func TestASecretInsideLongerBase64IsHidden(t *testing.T) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := New(secret).Hide(base64.StdEncoding.EncodeToString([]byte(user+secret)), 200)
		if before, after, found := strings.Cut(got, Mask); !found || len(before) > len(user)*8/6+1 || len(after) > 3 {
			t.Errorf("after %s: %s", user, got)
		}
	}
}

func TestPartsAndShortValuesAreHiddenAndNothingElse(t *testing.T) {
	const text, want = "key 0123456789... pin 4711, 471 %zz \\q &; \\", "key [redacted]... pin [redacted], 471 %zz \\q &; \\"
	if got := New("0123456789abcdef", "4711", "").Hide(text, 200); got != want {
		t.Errorf("got %s", got)
	}
}
