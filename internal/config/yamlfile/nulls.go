package yamlfile

import "go.yaml.in/yaml/v3"

// WithoutNulls returns YAML text without the keys whose value is null. In Terraform, null is how an argument is left out.
func WithoutNulls(text string) (string, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return "", err
	}
	dropNulls(&root)
	data, err := yaml.Marshal(&root)
	return string(data), err
}

func dropNulls(n *yaml.Node) {
	if n.Kind == yaml.MappingNode {
		pairs := n.Content
		n.Content = nil
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i+1].Tag != "!!null" {
				n.Content = append(n.Content, pairs[i], pairs[i+1])
			}
		}
	}
	for _, child := range n.Content {
		dropNulls(child)
	}
}
