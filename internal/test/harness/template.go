package harness

import "github.com/cutover/cutover/internal/config"

// Template returns the CloudFormation template of a cutover.yaml. It installs nothing.
func (h *Harness) Template(yaml string) []byte {
	h.T.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(yaml))
	h.Must(err)
	deployment, err := synthesize(yaml, cfg)
	h.Must(err)
	return deployment.Template
}
