package cli

import "github.com/cutover/cutover/internal/config/schema"

type schemaCommand struct{}

// Help is the long part of --help.
func (schemaCommand) Help() string {
	return `With the schema, an editor completes and explains the keys, and marks most mistakes. cutover validate finds the rest.

Examples:

    cutover schema > cutover.schema.json

Then start cutover.yaml with:

    # yaml-language-server: $schema=cutover.schema.json`
}

func (schemaCommand) Run(s *session) error {
	data, err := schema.JSON()
	if err != nil {
		return err
	}
	s.printed = true
	_, err = s.stdout.Write(data)
	return err
}
