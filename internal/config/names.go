package config

import (
	"fmt"
	"strings"

	"github.com/cutover/cutover/internal/config/yamlfile"
)

// nameRule says what one kind of name may contain. It is not a regexp, because compiling regexps would slow every cold start.
type nameRule struct {
	kind string
	// punctuation holds the characters that are allowed besides ASCII letters and digits.
	punctuation string
	maxLength   int
}

var (
	installationName    = nameRule{"name", "-", 24} // CodeDeployHook_<name>-<Event> must fit in 64 characters.
	serviceKey          = nameRule{"service name", "-_", 64}
	clusterName         = nameRule{"cluster name", "-_", 255}
	ecsServiceName      = nameRule{"ECS service name", "-_", 255}
	familyName          = nameRule{"task definition family", "-_", 255}
	containerName       = nameRule{"container name", "-_", 255}
	applicationName     = nameRule{"application name", "-_+=,.@", 100}
	deploymentGroupName = nameRule{"deployment group name", "-_+=,.@", 100}
	roleName            = nameRule{"role name", "-_+=,.@", 64}
	tagName             = nameRule{"tag", "-_.", 300}
	variableName        = nameRule{"name for a variable", "-_", 64}
	headerName          = nameRule{"header name", "-_.!#$%&'*+^`|~", 256}
	functionName        = nameRule{"function name", "-_", 64}
	functionAlias       = nameRule{"function version or alias", "-_", 128}
	secretName          = nameRule{"Secrets Manager name", "-_/+=.@", 512}
	parameterName       = nameRule{"SSM parameter name", "-_/.", 1011}
)

const (
	digits    = "0123456789"
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	letters   = lowercase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func (r nameRule) allows(name string) bool {
	return len(name) <= r.maxLength && consistsOf(name, letters+digits+r.punctuation)
}

func (r nameRule) errorMessage(name string) string {
	if strings.Contains(name, "${") {
		return yamlfile.NoVariables
	}
	return fmt.Sprintf("%s is not a valid %s; use 1 to %d characters: letters, digits and %s",
		quote(name), r.kind, r.maxLength, strings.Join(strings.Split(r.punctuation, ""), " "))
}

// consistsOf reports whether text is not empty and has only the given characters.
func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}

func isAccount(text string) bool { return len(text) == 12 && consistsOf(text, digits) }

// isRegion checks only the form of the name, so that a new AWS region needs no new version of cutover.
func isRegion(text string) bool {
	parts := strings.Split(text, "-")
	last := len(parts) - 1
	for _, word := range parts[:last] {
		if !consistsOf(word, lowercase) {
			return false
		}
	}
	return last >= 2 && len(text) <= 32 && consistsOf(parts[last], digits)
}

func quote(text string) string { return yamlfile.Quote(text) }
