package harness

import "github.com/cutover/cutover/internal/config"

// Template returns the CloudFormation template of a cutover.yaml. It installs nothing.
func (r *Harness) Template(yaml string) []byte {
	r.T.Helper()
	cfg, err := config.Parse("cutover.yaml", []byte(yaml))
	r.Must(err)
	deployment, err := synthesize(yaml, cfg)
	r.Must(err)
	return deployment.Template
}
