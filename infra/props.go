package infra

import "github.com/cutover/cutover/shared/config"

// Props says what to install.
type Props struct {
	// Config comes from config.Load or config.Parse.
	Config *config.Config
	// Dist is the folder that holds <function>/bootstrap, as `make build` writes it.
	Dist string
}
