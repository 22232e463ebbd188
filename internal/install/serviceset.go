package install

// ServiceSet is the properties of the stack's three custom resources, which the setup function serves.
//
//   - The plain roster changes after the functions. It writes the records, and may refuse the update.
//   - The Cleanup roster changes before the functions, and only its deletion does anything. So CloudFormation
//     calls setup at the end of every update that reached a function, even one that was cancelled.
//   - The Teardown roster is deleted only with the installation, and last. That drops every service.
//
// The first two get a new physical id with each config. CloudFormation deletes one of the two ids once the functions
// have their final config: the old one after a success, and the new one after a rollback. Only then does setup
// write the manifest, and drop the deleted roster's services that its own config lacks.
type ServiceSet struct {
	Services []string
	// Config is a digest, there only so that any change to the config updates the resource.
	Config string `json:",omitempty"`
	// Cleanup and Teardown are "true" or empty, as CloudFormation passes everything as text.
	Cleanup  string `json:",omitempty"`
	Teardown string `json:",omitempty"`
}
