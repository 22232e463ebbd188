package config

// Opaque wraps a Config for programs outside this module. The file's keys are a stable interface, but the Go types behind them
// are not.
type Opaque struct{ config *Config }

// ToOpaque wraps a valid config.
func ToOpaque(cfg *Config) *Opaque { return &Opaque{cfg} }

// FromOpaque returns the wrapped config, or nil if ToOpaque did not create the wrapper.
func FromOpaque(opaque *Opaque) *Config {
	if opaque == nil {
		return nil
	}
	return opaque.config
}
