package codedeploy

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// revision is an inline AppSpec, which the API takes as either of two revision types: AppSpecContent or String.
type revision struct {
	Type    string   `json:"revisionType"`
	AppSpec *content `json:"appSpecContent,omitempty"`
	String  *content `json:"string,omitempty"`
}

type content struct {
	Text   string `json:"content,omitempty"`
	SHA256 string `json:"sha256"`
}

type storedRevision struct {
	RegisterTime wire.Epoch `json:"registerTime"`
	FirstUsed    wire.Epoch `json:"firstUsedTime"`
	LastUsed     wire.Epoch `json:"lastUsedTime"`

	text string
}

// content validates the revision, and returns its hash and text. The text is empty if the request gave only the hash.
func (r *revision) content() (content, error) {
	if r == nil {
		return content{}, wire.Errorf("RevisionRequiredException", "The revision is missing.")
	}
	var given *content
	switch r.Type {
	case "AppSpecContent":
		given = r.AppSpec
	case "String":
		given = r.String
	default:
		return content{}, wire.Errorf("InvalidRevisionException", "the simulator implements only AppSpecContent and String revisions, not %q", r.Type)
	}
	if given == nil || *given == (content{}) {
		return content{}, wire.Errorf("InvalidRevisionException", "The %s revision has no content.", r.Type)
	}
	if given.Text == "" {
		return *given, nil
	}
	sum := sha256.Sum256([]byte(given.Text))
	hash := hex.EncodeToString(sum[:])
	if given.SHA256 != "" && !strings.EqualFold(given.SHA256, hash) {
		return content{}, wire.Errorf("InvalidRevisionException", "The sha256 of the revision does not match its content.")
	}
	return content{given.Text, hash}, nil
}

func newRevision(kind string, c content) revision {
	if kind == "String" {
		return revision{Type: kind, String: &c}
	}
	return revision{Type: kind, AppSpec: &c}
}

func (app *application) revision(hash string) (*storedRevision, error) {
	if stored := app.revisions[hash]; stored != nil {
		return stored, nil
	}
	return nil, wire.Errorf("RevisionDoesNotExistException", "Application %s has no revision with sha256 %s.", app.Name, hash)
}

// useRevision registers a revision with the application. If the request gave only a hash, it finds the revision that
// was registered earlier.
func (s *Service) useRevision(app *application, r *revision) (content, error) {
	c, err := r.content()
	if err != nil {
		return c, err
	}
	if c.Text != "" && app.revisions[c.SHA256] == nil {
		app.revisions[c.SHA256] = &storedRevision{RegisterTime: s.now(), FirstUsed: s.now(), text: c.Text}
	}
	stored, err := app.revision(c.SHA256)
	if err != nil {
		return c, err
	}
	stored.LastUsed = s.now()
	return content{stored.text, c.SHA256}, nil
}

type getRevisionInput struct {
	ApplicationName string
	Revision        *revision
}

type getRevisionOutput struct {
	ApplicationName string          `json:"applicationName"`
	Revision        revision        `json:"revision"`
	Info            *storedRevision `json:"revisionInfo"`
}

func (s *Service) getRevision(in getRevisionInput) (out getRevisionOutput, _ error) {
	app, err := s.application(in.ApplicationName)
	if err != nil {
		return out, err
	}
	c, err := in.Revision.content()
	if err != nil {
		return out, err
	}
	stored, err := app.revision(c.SHA256)
	if err != nil {
		return out, err
	}
	return getRevisionOutput{app.Name, newRevision(in.Revision.Type, content{stored.text, c.SHA256}), stored}, nil
}
