package eventbridge

import (
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	event := flatten([]byte(`{"source":"aws.ecr","resources":["a","b"],"none":[],
		"detail":{"name":"shop/api","tag":"","star":"a*b","n":5,"ok":true,"nil":null,"list":[{"id":"x"},{"id":"y"}]}}`))
	for text, want := range map[string]bool{
		`{"source":["aws.ecs","aws.ecr"]}`: true, `{"source":["AWS.ECR"]}`: false, `{"source":["aws"]}`: false,
		`{"source":["aws.ecr"],"detail":{"name":["other"]}}`: false, `{"name":["shop/api"]}`: false,
		`{"resources":["b"]}`: true, `{"detail":{"list":{"id":["y"]}}}`: true, `{"detail.name":["shop/api"]}`: true,
		`{"detail":{"n":[5],"ok":[true],"nil":[null],"tag":[""]}}`: true,
		`{"detail":{"n":["5"]}}`:                                   false, `{"detail":{"gone":[null]}}`: false,
		`{"detail":{"name":[{"prefix":"shop/"}]}}`: true, `{"detail":{"name":[{"prefix":"api"}]}}`: false,
		`{"detail":{"name":[{"suffix":"api"}]}}`: true, `{"detail":{"n":[{"suffix":"5"}]}}`: false,
		`{"source":[{"equals-ignore-case":"AWS.ECR"}]}`: true,
		`{"detail":{"tag":[{"anything-but":""}]}}`:      false, `{"detail":{"name":[{"anything-but":["a","b"]}]}}`: true,
		`{"detail":{"gone":[{"anything-but":"a"}]}}`: false, `{"resources":[{"anything-but":"a"}]}`: true,
		`{"source":[{"anything-but":{"prefix":"aws."}}]}`: false, `{"source":[{"anything-but":{"wildcard":["x*","*y"]}}]}`: true,
		`{"source":[{"exists":true}]}`: true, `{"source":[{"exists":false}]}`: false, `{"detail":[{"exists":true}]}`: false,
		`{"gone":["a",{"exists":false}]}`: true, `{"none":[{"exists":false}]}`: true,
		`{"detail":{"name":[{"wildcard":"s*/*i"}]}}`: true, `{"detail":{"name":[{"wildcard":"shop.api"}]}}`: false,
		`{"detail":{"star":[{"wildcard":"a\\*b"}]}}`: true, `{"source":[{"wildcard":"a\\*r"}]}`: false,
		`{"detail":{"$or":[{"n":[6]},{"ok":[true]}]}}`: true, `{"$or":[{"source":["x"]},{"detail":{"n":[6]}}]}`: false,
		`{"source":["x"],"$or":[{"resources":["a"]},{"resources":["b"]}]}`: false,
	} {
		p, err := parsePattern(text)
		if err != nil || p.matches(event) != want {
			t.Errorf("%s: want %v; error: %v", text, want, err)
		}
	}
}

func TestBadPatternsAreRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		`{`: "not JSON", `{}`: "not empty", `[]`: "object", `{"a":"b"}`: `at "a"`, `{"a":{"b":[]}}`: `empty array at "a.b"`,
		`{"a":[["b"]]}`: "a match is", `{"a":[{"near":"b"}]}`: `"near"`, `{"a":[{"prefix":1}]}`: `"prefix"`,
		`{"a":[{"exists":[]}]}`: `"exists"`, `{"a":[{"wildcard":"**"}]}`: "**", `{"$or":[{"a":["b"]}]}`: "two",
		`{"a":[{"anything-but":[]}]}`: "empty", `{"a":["` + strings.Repeat("x", 2048) + `"]}`: "2048",
	} {
		if _, err := parsePattern(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40s: got %v, want %q", text, err, cause)
		}
	}
}
