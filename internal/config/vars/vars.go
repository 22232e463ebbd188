// Package vars parses and fills in the variables in a check's strings, such as ${image.tag}.
package vars

import (
	"fmt"
	"strings"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

// Ref is a variable, as written between the braces.
type Ref string

// Every deployment has these variables.
const (
	ImageTag     Ref = "image.tag"
	ImageDigest  Ref = "image.digest"
	DeploymentID Ref = "deployment.id"
)

// Secret returns the NAME of ${secret.NAME}.
func (r Ref) Secret() (name string, ok bool) { return strings.CutPrefix(string(r), "secret.") }

// Capture returns the NAME of ${capture.NAME}.
func (r Ref) Capture() (name string, ok bool) { return strings.CutPrefix(string(r), "capture.") }

// Confidential reports whether the variable is a secret or a capture.
func (r Ref) Confidential() bool {
	_, isSecret := r.Secret()
	_, isCapture := r.Capture()
	return isSecret || isCapture
}

func (r Ref) String() string { return "${" + string(r) + "}" }

func (r Ref) known() bool {
	secret, isSecret := r.Secret()
	capture, isCapture := r.Capture()
	return isSecret && secret != "" || isCapture && capture != "" || r == ImageTag || r == ImageDigest || r == DeploymentID
}

// Fill replaces each variable with what value returns, and each $${ with ${. Variables inside a value are not expanded. value
// also gets the result so far, so that it can choose how to escape the value.
func Fill(text string, value func(ref Ref, before string) (string, error)) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var out strings.Builder
	for {
		literal, rest, found := strings.Cut(text, "${")
		if !found {
			return out.String() + text, nil
		}
		if literal, escaped := strings.CutSuffix(literal, "$"); escaped {
			out.WriteString(literal + "${")
			text = rest
			continue
		}
		out.WriteString(literal)
		name, rest, closed := strings.Cut(rest, "}")
		if !closed {
			return "", fmt.Errorf("%s lacks its }; add it, or write $${ for a literal ${", yamlfile.Quote("${"+name))
		}
		if !Ref(name).known() {
			return "", unknownVariableError(name)
		}
		filled, err := value(Ref(name), out.String())
		if err != nil {
			return "", err
		}
		out.WriteString(filled)
		text = rest
	}
}

// Refs lists a text's variables, in order.
func Refs(text string) ([]Ref, error) {
	var refs []Ref
	_, err := Fill(text, func(ref Ref, _ string) (string, error) {
		refs = append(refs, ref)
		return "", nil
	})
	return refs, err
}

// Literal escapes a text, so that Fill returns it unchanged.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func unknownVariableError(name string) error {
	near := yamlfile.Nearest(name, []string{string(ImageTag), string(ImageDigest), string(DeploymentID)})
	if kind, rest, _ := strings.Cut(strings.TrimSpace(name), "."); rest != "" {
		if kind = yamlfile.Nearest(kind, []string{"secret", "capture"}); kind != "" {
			near = kind + "." + rest
		}
	}
	written := yamlfile.Quote(Ref(name).String())
	if near != "" {
		return fmt.Errorf("unknown variable %s; did you mean %s?", written, yamlfile.Quote(Ref(near).String()))
	}
	return fmt.Errorf("unknown variable %s; write ${image.tag}, ${image.digest}, ${deployment.id}, ${secret.NAME} or ${capture.NAME}, or $${ for a literal ${", written)
}
