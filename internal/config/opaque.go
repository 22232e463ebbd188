package config

// Opaque is a Config as programs outside the module hold it. The file's keys are promised to them,
// and the Go types behind those keys are not.
type Opaque struct{ config *Config }

// ToOpaque returns a valid config's public form.
func ToOpaque(cfg *Config) *Opaque { return &Opaque{cfg} }

// FromOpaque returns nil for one that Hide did not make.
func FromOpaque(opaque *Opaque) *Config {
	if opaque == nil {
		return nil
	}
	return opaque.config
}
