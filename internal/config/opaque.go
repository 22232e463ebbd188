package config

// Opaque is a Config as programs outside the module hold it. The file's keys are promised to them,
// and the Go types behind those keys are not.
type Opaque struct{ config *Config }

// Hide returns a valid config's public form.
func Hide(cfg *Config) *Opaque { return &Opaque{cfg} }

// Reveal returns nil for one that Hide did not make.
func Reveal(opaque *Opaque) *Config {
	if opaque == nil {
		return nil
	}
	return opaque.config
}
