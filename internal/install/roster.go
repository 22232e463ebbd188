package install

// Roster is the properties of the stack's custom resources. Two are served by the setup function,
// which keeps the records, and two by deploy, which forgets what it watched.
//
// One of each pair gets a new physical id whenever its Services change. Creating it writes every
// record. CloudFormation deletes the old one only once an update has succeeded, and that drops the
// services which the functions' config no longer has. The other is the Teardown, whose deletion drops
// them all, so it must outlast whatever could write them again.
type Roster struct {
	Services []string
	// Config is a digest, there only so that any change to the config updates the resource.
	Config string `json:",omitempty"`
	// Teardown is "true" or empty, as CloudFormation passes everything as text.
	Teardown string `json:",omitempty"`
}
