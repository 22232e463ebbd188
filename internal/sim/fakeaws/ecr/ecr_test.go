package ecr_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/ecr"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const uri = "111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api"

var name = new("shop/api")

// fixture is used from one goroutine, so it does not take the cloud's lock.
type fixture struct {
	*ecr.Service
	cloud  *cloud.Cloud
	client *sdk.Client
	events []string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func assertError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %s", err, cause)
	}
}

func start() *fixture {
	c := cloud.New(time.Unix(1e9, 0), 1, cloud.Facts{})
	f := &fixture{Service: ecr.New(c), cloud: c}
	f.client = sdk.New(sdk.Options{
		Region: c.Region, BaseEndpoint: new("http://127.0.0.1"), Credentials: credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient: &http.Client{Transport: gateway.New(c, map[string]wire.API{"ecr": f.API()}, gateway.Options{})},
	})
	c.Subscribe(func(e cloud.Event) {
		var d map[string]string
		must(0, json.Unmarshal(e.Detail, &d))
		f.events = append(f.events, d["action-type"]+" "+d["image-tag"]+" "+strings.TrimPrefix(d["artifact-media-type"], "application/vnd."))
	})
	must(f.CreateRepository(*name))
	return f
}

func (f *fixture) push(kind ecr.Kind, tags ...string) string {
	return must(f.Push(ecr.Image{Repository: *name, Kind: kind, Tags: tags, Program: cloud.Program{ExitCode: 7}}))
}

func tagged(tag string) []types.ImageIdentifier { return []types.ImageIdentifier{{ImageTag: &tag}} }

func TestEachKindEmitsItsEventsAndRunsOrNot(t *testing.T) {
	const docker, child = "docker.container.image.v1+json", "PUSH  oci.image.config.v1+json"
	for kind, want := range map[ecr.Kind]struct {
		events      []string
		runs, index bool
	}{
		ecr.Plain:     {[]string{"PUSH v1 " + docker}, true, false},
		ecr.MultiArch: {[]string{child, child, child, "PUSH v1 "}, true, true},
		ecr.SOCIImage: {[]string{child, "PUSH  amazon.soci.index.v2+json", "PUSH v1 "}, true, true},
		ecr.SOCIIndex: {[]string{"PUSH v1 amazon.soci.index.v1+json"}, false, false},
		ecr.Signature: {[]string{"PUSH v1 oci.image.config.v1+json"}, false, false},
		ecr.Chart:     {[]string{"PUSH v1 cncf.helm.config.v1+json"}, false, false},
	} {
		f := start()
		digest := f.push(kind, "v1")
		equal(t, f.events, want.events)
		pulled, err := f.Pull(uri + ":v1")
		if !want.runs {
			assertError(t, err, "CannotPullContainerError")
		} else if err != nil || pulled.Digest != digest || pulled.Program.ExitCode != 7 || (pulled.ChildDigest != "") != want.index {
			t.Errorf("kind %d pulled as %+v, %v", kind, pulled, err)
		}
	}
}

func TestAnOrdinaryImageMayGoWithoutItsType(t *testing.T) {
	f := start()
	f.cloud.Facts.UntypedImages = true
	f.push(ecr.Plain, "v1")
	equal(t, f.events, []string{"PUSH v1 "})
	equal(t, must(f.client.DescribeImages(t.Context(), &sdk.DescribeImagesInput{RepositoryName: name})).ImageDetails[0].ArtifactMediaType, nil)
}

func TestPullTakesEveryFormOfReference(t *testing.T) {
	f := start()
	old, latest := f.push(ecr.Plain, "latest"), f.push(ecr.Plain, "latest")
	for reference, want := range map[string]string{
		uri: latest, uri + "@" + old: old, uri + ":latest@" + old: old,
		"111122223333.dkr-ecr.us-east-1.on.aws/shop/api:latest":             latest,
		"111122223333.dkr.ecr-fips.us-east-1.amazonaws.com/shop/api:latest": latest,
	} {
		equal(t, must(f.Pull(reference)).Digest, want)
	}
	for _, missing := range []string{uri + ":v9", uri + "2", uri + "@sha256:00", strings.Replace(uri, "1111", "9999", 1)} {
		assertError(t, errorOf(f.Pull(missing)), "not found")
	}
	equal(t, must(f.Pull("registry.invalid:5000/sidecar:1")).Program, cloud.Program{})
}

func TestRetaggingKeepsTheFirstPushTime(t *testing.T) {
	f, ctx := start(), t.Context()
	pushedAt := f.cloud.Now()
	// ECR truncates the push time to a whole second.
	f.cloud.Advance(time.Second / 2)
	digest := f.push(ecr.Plain, "v1")
	f.cloud.Advance(time.Hour)
	newer := f.push(ecr.Plain, "prod")
	manifest := must(f.client.BatchGetImage(ctx, &sdk.BatchGetImageInput{RepositoryName: name, ImageIds: tagged("v1")})).Images[0].ImageManifest
	equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(*manifest))), digest)
	put := &sdk.PutImageInput{RepositoryName: name, ImageManifest: manifest, ImageTag: new("prod")}
	must(f.client.PutImage(ctx, put))
	assertError(t, errorOf(f.client.PutImage(ctx, put)), "ImageAlreadyExistsException")
	got := must(f.client.DescribeImages(ctx, &sdk.DescribeImagesInput{RepositoryName: name, ImageIds: tagged("prod")})).ImageDetails[0]
	equal(t, *got.ImagePushedAt, pushedAt)
	equal(t, got.ImageTags, []string{"v1", "prod"})
	equal(t, len(f.events), 3)

	must(f.client.PutImageTagMutability(ctx, &sdk.PutImageTagMutabilityInput{RepositoryName: name, ImageTagMutability: "IMMUTABLE"}))
	assertError(t, f.Retag(*name, newer, "prod"), "ImageTagAlreadyExistsException")
	assertError(t, errorOf(f.Push(ecr.Image{Repository: *name, Tags: []string{"v3", "prod"}})), "ImageTagAlreadyExistsException")
	equal(t, len(f.events), 3)
}

func TestDescribeImagesPagesFiltersAndRefuses(t *testing.T) {
	f, ctx := start(), t.Context()
	for i := range 130 {
		f.push(ecr.MultiArch, fmt.Sprint("v", i))
	}
	for status, want := range map[types.TagStatus][]int{"TAGGED": {100, 30}, "UNTAGGED": {100, 100, 100, 90}} {
		var sizes []int
		in := &sdk.DescribeImagesInput{RepositoryName: name, Filter: &types.DescribeImagesFilter{TagStatus: status}}
		for pages := sdk.NewDescribeImagesPaginator(f.client, in); pages.HasMorePages(); {
			sizes = append(sizes, len(must(pages.NextPage(ctx)).ImageDetails))
		}
		equal(t, sizes, want)
	}
	for code, in := range map[string]*sdk.DescribeImagesInput{
		"ImageNotFoundException":      {RepositoryName: name, ImageIds: append(tagged("v1"), tagged("gone")...)},
		"RepositoryNotFoundException": {RepositoryName: name, RegistryId: new("999988887777")},
		"InvalidParameterException":   {RepositoryName: name, ImageIds: tagged("v1"), MaxResults: new(int32(5))},
	} {
		assertError(t, errorOf(f.client.DescribeImages(ctx, in)), code)
	}
}

func TestAnotherAccountIsSilentAndReplicationIsNot(t *testing.T) {
	f := start()
	foreign := must(f.CreateRepository("999988887777.dkr.ecr.us-east-1.amazonaws.com/shop/api"))
	digest := must(f.Push(ecr.Image{Repository: foreign, Tags: []string{"v1"}}))
	must(f.Push(ecr.Image{Repository: foreign, Kind: ecr.Signature, Subject: digest}))
	must(f.Push(ecr.Image{Repository: *name, Tags: []string{"v2"}, Replicated: true}))
	equal(t, f.events, []string{"REPLICATE v2 "})
	out := must(f.client.DescribeImages(t.Context(), &sdk.DescribeImagesInput{
		RepositoryName: name, RegistryId: new("999988887777"), ImageIds: append(tagged("v1"), tagged("sha256-"+digest[7:]+".sig")...),
	}))
	equal(t, len(out.ImageDetails), 2)
}

func TestAnImageGoesWithItsLastTagButNotFromUnderAnIndex(t *testing.T) {
	f := start()
	digest := f.push(ecr.MultiArch, "a", "b")
	child := []types.ImageIdentifier{{ImageDigest: new(must(f.Pull(uri + ":a")).ChildDigest)}}
	remove := func(ids []types.ImageIdentifier) (failures string) {
		for _, failure := range must(f.client.BatchDeleteImage(t.Context(), &sdk.BatchDeleteImageInput{RepositoryName: name, ImageIds: ids})).Failures {
			failures += string(failure.FailureCode)
		}
		return failures
	}
	equal(t, remove(tagged("a")), "")
	equal(t, remove(tagged("a")), "ImageNotFound")
	equal(t, remove(child), "ImageReferencedByManifestList")
	equal(t, remove(tagged("b")), "")
	assertError(t, errorOf(f.Pull(uri+"@"+digest)), "not found")
	equal(t, remove(child), "")
	equal(t, f.events[5:], []string{"DELETE a ", "DELETE b ", "DELETE  oci.image.config.v1+json"})
}

func TestARepositoryKeepsItsSettingsUntilDeleted(t *testing.T) {
	f, ctx, web := start(), t.Context(), new("web")
	create := &sdk.CreateRepositoryInput{
		RepositoryName: web, ImageTagMutability: "IMMUTABLE", ImageScanningConfiguration: &types.ImageScanningConfiguration{ScanOnPush: true},
		Tags: []types.Tag{{Key: new("a"), Value: new("1")}, {Key: new("b"), Value: new("1")}},
	}
	arn := must(f.client.CreateRepository(ctx, create)).Repository.RepositoryArn
	assertError(t, errorOf(f.client.CreateRepository(ctx, create)), "RepositoryAlreadyExistsException")
	assertError(t, errorOf(f.CreateRepository("Web")), "InvalidParameterException")
	got := must(f.client.DescribeRepositories(ctx, &sdk.DescribeRepositoriesInput{})).Repositories[1]
	equal(t, fmt.Sprintln(*got.RepositoryArn, got.ImageTagMutability, got.ImageScanningConfiguration.ScanOnPush, got.EncryptionConfiguration.EncryptionType),
		"arn:aws:ecr:us-east-1:111122223333:repository/web IMMUTABLE true AES256\n")
	must(f.client.TagResource(ctx, &sdk.TagResourceInput{ResourceArn: arn, Tags: []types.Tag{{Key: new("b"), Value: new("2")}}}))
	must(f.client.UntagResource(ctx, &sdk.UntagResourceInput{ResourceArn: arn, TagKeys: []string{"a"}}))
	tags := must(f.client.ListTagsForResource(ctx, &sdk.ListTagsForResourceInput{ResourceArn: arn})).Tags
	equal(t, string(must(json.Marshal(tags))), `[{"Key":"b","Value":"2"}]`)
	must(f.Push(ecr.Image{Repository: *web}))
	assertError(t, errorOf(f.client.DeleteRepository(ctx, &sdk.DeleteRepositoryInput{RepositoryName: web})), "RepositoryNotEmptyException")
	must(f.client.DeleteRepository(ctx, &sdk.DeleteRepositoryInput{RepositoryName: web, Force: true}))
	assertError(t, errorOf(f.client.DescribeRepositories(ctx, &sdk.DescribeRepositoriesInput{RepositoryNames: []string{*web}})), "RepositoryNotFoundException")
}
