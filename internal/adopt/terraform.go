package adopt

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const routesAdvice = `Then fill in routes, with references to the listeners and rules that each module
lists. An ARN written out would hide their changes from the guard. Until then it
takes every apply for a change of routes, which is safe but makes pushes wait.
`

// Terraform is a module for each service that is added or present, and once, in a comment, the edits that use it.
func (p *Plan) Terraform() string {
	entries := slices.Concat(p.Added, p.Present)
	if len(entries) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString("# Apply this once cutover's stack is deployed. Point source at a clone or an\n# archive of cutover, or at a git URL with //terraform.\n")
	for _, e := range entries {
		out.WriteString("\n" + e.module(p.want.Name))
	}
	scope := "Change these in your own resources."
	if len(entries) > 1 {
		scope = "Change these in each service's resources, with its own module's name."
	}
	fmt.Fprintf(&out, "\n/*\n%s\n\n%s\n%s*/\n", scope, fmt.Sprintf(codeDeployEdits, entries[0].Module()), routesAdvice)
	return out.String()
}

// Module is the label of the service's Terraform module. A label cannot start with a digit, as a name may.
func (e Entry) Module() string { return "cutover_" + e.Name }

func (e Entry) module(installation string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "module %s {\n  source = \"../cutover/terraform\"\n\n", hclString(e.Module()))
	if installation != "cutover" {
		fmt.Fprintf(&out, "  name                = %s\n", hclString(installation))
	}
	fmt.Fprintf(&out, "  service             = %s\n  task_definition_arn = %s\n\n  target_group_arns = [\n", hclString(e.Name), hclString(e.TaskDefinitionARN))
	for _, group := range e.TargetGroups {
		fmt.Fprintf(&out, "    %s,\n", hclString(group.ARN))
	}
	out.WriteString("  ]\n\n")
	var references []string
	for _, route := range e.Routes {
		role, resource := "production", "aws_lb_listener"
		if route.Test {
			role = "test"
		}
		if strings.Contains(route.ARN, ":listener-rule/") {
			resource += "_rule"
		}
		fmt.Fprintf(&out, "  # %s: %s\n", role, oneLine(route.ARN))
		references = append(references, resource+".NAME.arn")
	}
	if len(references) == 0 {
		out.WriteString("  # No listener forwards to these groups; cutover doctor says what to mend.\n}\n")
	} else {
		fmt.Fprintf(&out, "  # routes = [%s]\n}\n", strings.Join(references, ", "))
	}
	return out.String()
}

// hclString keeps a text from being read as a template.
func hclString(text string) string {
	var out strings.Builder
	for _, r := range strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", "$${", "%{", "%%{").Replace(text) {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\U%08x`, r)
		}
	}
	return `"` + out.String() + `"`
}
