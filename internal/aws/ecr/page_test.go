package ecr

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/domain/release"
)

// replies is an HTTP client that answers each call with the next body. It opens no connection.
type replies struct {
	contentType string
	bodies      []io.Reader
	requests    []string
}

func (r *replies) Do(request *http.Request) (*http.Response, error) {
	sent, err := io.ReadAll(request.Body)
	body := r.bodies[len(r.requests)]
	r.requests = append(r.requests, string(sent))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {r.contentType}}, Body: io.NopCloser(body), ContentLength: -1}, err
}

func (r *replies) listAll(t *testing.T) ([]release.Candidate, error) {
	registry := New(aws.Config{Region: "eu-west-1", BaseEndpoint: new("http://127.0.0.1"), HTTPClient: r, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")})
	listing, err := registry.ListAll(t.Context(), release.Rule{Image: config.Image{Repository: config.Repository{Name: "shop/api"}}})
	return listing.Images, err
}

const (
	amazonJSON = "application/x-amz-json-1.1"
	firstPage  = `{"nextToken": "a\/b==", "imageDetails": [
		{"registryId": "111122223333", "imageDigest": "sha256:1", "imageTags": ["1.0.0", "latest"], "imagePushedAt": 1.639474628123E9, "imageStatus": "ACTIVE",
		 "imageManifestMediaType": "application\/vnd.oci.image.manifest.v1+json", "imageScanStatus": {"imageDigest": "x", "more": [1, {}]}},
		{"imageDigest": "sha256:2", "imageTags": ["chart"], "imagePushedAt": 1639474629, "artifactMediaType": "application/vnd.cncf.helm.config.v1+json"},
		{"imageDigest": "sha256:3", "imageTags": ["plain"], "imagePushedAt": 1639474630.9996, "artifactMediaType": null}]}`
	lastPage = `{"imageDetails": [
		{"imageTags": ["signature"], "subjectManifestDigest": "sha256:1", "imageDigest": "sha256:4", "imagePushedAt": %v},
		{"imageDigest": "sha256:5", "imageTags": ["old"], "imageStatus": "ARCHIVED"}, {"imageDigest": "sha256:6"}], "nextToken": null}`
)

func TestAListingIsWhatTheSDKWouldMakeOfItsPages(t *testing.T) {
	for millisecond := 0; millisecond < 1000; millisecond += 37 {
		last := fmt.Sprintf(lastPage, fmt.Sprintf("1.790000000%03dE9", millisecond))
		// A reply without a JSON content type is decoded by the SDK.
		sdk := replies{bodies: []io.Reader{strings.NewReader(firstPage), strings.NewReader(last)}}
		own := replies{contentType: amazonJSON, bodies: []io.Reader{iotest.OneByteReader(strings.NewReader(firstPage)), strings.NewReader(last)}}
		want, sdkErr := sdk.listAll(t)
		got, err := own.listAll(t)
		if diff := cmp.Diff(want, got) + cmp.Diff(sdk.requests, own.requests); diff != "" || err != nil || sdkErr != nil || len(got) != 6 {
			t.Fatalf("%d tags; %v; %v\n%s", len(got), err, sdkErr, diff)
		}
	}
}

func TestAPageThatBreaksOffIsNeverTakenForAWholeOne(t *testing.T) {
	last := fmt.Sprintf(lastPage, 1)
	synctest.Test(t, func(t *testing.T) {
		for length := range len(last) {
			cut := replies{contentType: amazonJSON, bodies: []io.Reader{strings.NewReader(last[:length]), strings.NewReader(""), strings.NewReader("")}}
			if images, err := cut.listAll(t); err == nil {
				t.Fatalf("its first %d bytes gave %v", length, images)
			}
		}
		reset := io.MultiReader(strings.NewReader(last[:len(last)-30]), iotest.ErrReader(syscall.ECONNRESET))
		retried := replies{contentType: amazonJSON, bodies: []io.Reader{reset, strings.NewReader(last)}}
		if images, err := retried.listAll(t); err != nil || len(images) != 2 {
			t.Errorf("a second try gave %v, %v", images, err)
		}
	})
}
