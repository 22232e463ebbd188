package scaffold

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// hclString quotes a string for HCL, and escapes ${ and %{ so that Terraform does not read them as a template.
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

var (
	hclIdentifier = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// assignment captures the key and the value of a line of HCL.
	assignment = regexp.MustCompile(`^([\w-]+|"(?:[^"\\]|\\.)*") = (.*)$`)
)

// hclKey quotes an object's key unless it is a plain word. HCL reads an object that starts with the word "for" as a loop.
func hclKey(key string) string {
	if hclIdentifier.MatchString(key) && key != "for" {
		return key
	}
	return hclString(key)
}

func hclList[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func hclStrings(texts []string) string { return hclList(texts, hclString) }

func hclObject[T any](values map[string]T, write func(T) string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, hclKey(key)+" = "+write(values[key]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

// hclPairs writes the keys of a YAML mapping as HCL. A list of mappings gets a line for each. text writes each string.
func hclPairs(mapping *yaml.Node, text func(string) string) []line {
	var lines []line
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := hclKey(pair[0].Value), pair[1]
		if value.Kind != yaml.SequenceNode || len(value.Content) == 0 || value.Content[0].Kind != yaml.MappingNode {
			lines = append(lines, line{0, key + " = " + hclValue(value, text)})
			continue
		}
		lines = append(lines, line{0, key + " = ["})
		for _, item := range value.Content {
			lines = append(lines, line{1, hclValue(item, text) + ","})
		}
		lines = append(lines, line{0, "]"})
	}
	return lines
}

func hclValue(node *yaml.Node, text func(string) string) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		return hclList(node.Content, func(item *yaml.Node) string { return hclValue(item, text) })
	case node.Kind == yaml.MappingNode && len(node.Content) == 0:
		return "{}"
	case node.Kind == yaml.MappingNode:
		var pairs []string
		for pair := range slices.Chunk(node.Content, 2) {
			pairs = append(pairs, hclKey(pair[0].Value)+" = "+hclValue(pair[1], text))
		}
		return "{ " + strings.Join(pairs, ", ") + " }"
	case node.ShortTag() == "!!str":
		return text(node.Value)
	}
	return node.Value
}

// block wraps lines in braces, after a header such as `moved` or `config =`.
func block(header string, body ...line) []line {
	return slices.Concat([]line{{0, header + " {"}}, indent(body), []line{{0, "}"}})
}

func set(key, value string) line { return line{0, key + " = " + value} }

// renderHCL lines up the equals signs of neighbouring lines, as terraform fmt does.
func renderHCL(lines []line) string {
	split := func(l line) (key, value string) {
		if parts := assignment.FindStringSubmatch(l.text); parts != nil && parts[2] != "{" && parts[2] != "[" {
			return parts[1], parts[2]
		}
		return "", ""
	}
	lines = slices.Clone(lines)
	for start := 0; start < len(lines); {
		end, width := start, 0
		for ; end < len(lines); end++ {
			key, _ := split(lines[end])
			if key == "" {
				break
			}
			width = max(width, len(key))
		}
		for i := start; i < end; i++ {
			key, value := split(lines[i])
			lines[i].text = fmt.Sprintf("%-*s = %s", width, key, value)
		}
		start = end + 1
	}
	return plainStyle.render(lines)
}
