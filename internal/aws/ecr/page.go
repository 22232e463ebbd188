package ecr

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/smithy-go/middleware"
	smithytime "github.com/aws/smithy-go/time"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/go-faster/jx"
)

// pageReader decodes the replies of DescribeImages, and only the fields that cutover uses. With the SDK's decoder, decoding
// would take most of the time and memory of a sweep over large repositories.
type pageReader struct {
	// onAttempt is called at the start of each attempt to read a page, and onImage for each image. The ImageDetail that onImage
	// receives is overwritten by the next image.
	onAttempt func()
	onImage   func(*types.ImageDetail)

	// body is reused for each page. The decoder can read a key without copying it only when its input is a byte slice.
	body    bytes.Buffer
	decoder jx.Decoder
	// interned holds the strings that most images share, such as media types, so that each is allocated once.
	interned map[string]*string
}

func newPageReader(onAttempt func(), onImage func(*types.ImageDetail)) *pageReader {
	return &pageReader{onAttempt: onAttempt, onImage: onImage, interned: map[string]*string{}}
}

// attach adds the reader to a call. The SDK then receives a reply without its images. Errors, and replies that are not JSON,
// are left for the SDK to decode.
func (p *pageReader) attach(o *ecr.Options) {
	read := middleware.DeserializeMiddlewareFunc("cutoverPage", func(ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler) (middleware.DeserializeOutput, middleware.Metadata, error) {
		p.onAttempt()
		out, metadata, err := next.HandleDeserialize(ctx, in)
		reply, ok := out.RawResponse.(*smithyhttp.Response)
		if err != nil || !ok || reply.StatusCode != http.StatusOK || !strings.Contains(reply.Header.Get("Content-Type"), "json") {
			return out, metadata, err
		}
		body := reply.Body
		defer func() { _ = body.Close() }()
		rest, err := p.readPage(body)
		if err != nil {
			return out, metadata, fmt.Errorf("read the reply: %w", err)
		}
		reply.Body, reply.ContentLength = io.NopCloser(strings.NewReader(rest)), int64(len(rest))
		return out, metadata, nil
	})
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error { return stack.Deserialize.Add(read, middleware.After) })
}

// readPage passes each image of a reply to onImage, and returns the JSON of a reply that has only the nextToken.
func (p *pageReader) readPage(body io.Reader) (rest string, err error) {
	rest = "{}"
	p.body.Reset()
	if _, err := p.body.ReadFrom(body); err != nil {
		return "", err
	}
	p.decoder.ResetBytes(p.body.Bytes())
	var image types.ImageDetail
	err = p.decoder.Obj(func(d *jx.Decoder, key string) error {
		switch {
		case d.Next() == jx.Null:
		case key == "nextToken":
			token, err := d.Str()
			var text jx.Encoder
			text.Str(token)
			rest = `{"nextToken":` + text.String() + "}"
			return err
		case key == "imageDetails":
			return d.Arr(func(*jx.Decoder) error { return p.readImage(&image) })
		}
		return d.Skip()
	})
	return rest, err
}

func (p *pageReader) readImage(image *types.ImageDetail) error {
	*image = types.ImageDetail{ImageTags: image.ImageTags[:0]}
	fields, err := p.decoder.ObjIter()
	for err == nil && fields.Next() {
		err = p.readField(fields.Key(), image)
	}
	if err != nil {
		return err
	}
	if err = fields.Err(); err == nil {
		p.onImage(image)
	}
	return err
}

func (p *pageReader) readField(key []byte, image *types.ImageDetail) (err error) {
	d := &p.decoder
	if d.Next() == jx.Null {
		return d.Skip()
	}
	switch string(key) {
	case "imageDigest":
		image.ImageDigest, err = p.uniqueString()
	case "subjectManifestDigest":
		image.SubjectManifestDigest, err = p.uniqueString()
	case "registryId":
		image.RegistryId, err = p.internedString()
	case "imageManifestMediaType":
		image.ImageManifestMediaType, err = p.internedString()
	case "artifactMediaType":
		image.ArtifactMediaType, err = p.internedString()
	case "imageStatus":
		var status *string
		status, err = p.internedString()
		image.ImageStatus = types.ImageStatus(*status)
	case "imagePushedAt":
		var seconds float64
		seconds, err = d.Float64()
		image.ImagePushedAt = new(smithytime.ParseEpochSeconds(seconds))
	case "imageTags":
		err = d.Arr(func(d *jx.Decoder) error {
			tag, err := d.Str()
			image.ImageTags = append(image.ImageTags, tag)
			return err
		})
	default:
		err = d.Skip()
	}
	return err
}

func (p *pageReader) uniqueString() (*string, error) {
	text, err := p.decoder.Str()
	return &text, err
}

func (p *pageReader) internedString() (*string, error) {
	raw, err := p.decoder.StrBytes()
	text := p.interned[string(raw)]
	if text == nil {
		text = new(string(raw))
		p.interned[*text] = text
	}
	return text, err
}
