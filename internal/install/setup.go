package install

// SetupProperties holds the properties of one of the stack's three custom resources, which the setup function serves.
//
//   - The plain set is updated after the functions. Setup then writes the records, and may refuse the update.
//   - The Cleanup set is updated before the functions, and only its deletion does anything. It makes CloudFormation
//     call setup at the end of every update that reached a function, even an update that was cancelled.
//   - The Teardown set is deleted only with the installation, and last. Setup then drops every service.
//
// The first two get a new physical id with each config. CloudFormation deletes one of the two ids once the functions
// have their final config: the old id after a success, and the new id after a rollback. Only then does setup write
// the manifest, and drop the deleted set's services that its own config lacks.
//
// The field names are the property names in installed stacks, so they must not change.
type SetupProperties struct {
	Services []string
	// Config is a digest of the config. Its only purpose is that any change to the config updates the resource.
	Config string `json:",omitempty"`
	// Cleanup and Teardown are "true" or empty, because CloudFormation passes every property as a string.
	Cleanup  string `json:",omitempty"`
	Teardown string `json:",omitempty"`
}
