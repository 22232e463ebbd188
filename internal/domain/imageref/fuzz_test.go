package imageref

import (
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", "nginx", "localhost:5000/a/b:1", "a:b/c@d@e", "111122223333.dkr.ecr.eu-west-1.amazonaws.com/shop/api:1.2@sha256:abcdef0123456789",
		"111122223333.dkr-ecr-fips.us-east-1.on.aws/api", "111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn/api:",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, image string) {
		ref := Parse(image)
		bare := strings.NewReplacer("/", "", ":", "", "@", "").Replace
		if bare(ref.Host+ref.Repository+ref.Tag+ref.Digest) != bare(image) {
			t.Errorf("%+v loses or invents text", ref)
		}
		if short := Short(ref.Digest); len(short) > 12 || !strings.Contains(ref.Digest, short) {
			t.Errorf("Short(%q) = %q", ref.Digest, short)
		}
		repository, inECR := ref.ECR()
		if !inECR {
			return
		}
		const digest = "sha256:aa"
		if got, want := Parse(ref.Pinned(digest)), (Ref{Host: ref.Host, Repository: ref.Repository, Digest: digest}); got != want || got.Follows("latest") {
			t.Errorf("pinned, it reads as %+v, want %+v", got, want)
		}
		if !repository.Holds(ref) || !repository.Holds(Parse(repository.Ref().Pinned(digest))) {
			t.Errorf("%+v does not hold its own images", repository)
		}
	})
}
