// Package config reads cutover.yaml, for the construct in package infra.
package config

import "github.com/cutover/cutover/internal/config"

// Config is a valid cutover.yaml. Only the file's keys are a stable interface, so Config exports no fields or methods.
type Config = config.Opaque

// Load reads the file at path, as Parse does.
func Load(path string) (*Config, error) { return toOpaque(config.Load(path)) }

// Parse reads a config from YAML or JSON. Its error has a line for each problem: filename:line:column: message.
func Parse(filename string, data []byte) (*Config, error) {
	return toOpaque(config.Parse(filename, data))
}

func toOpaque(cfg *config.Config, err error) (*Config, error) {
	if err != nil {
		return nil, err
	}
	return config.ToOpaque(cfg), nil
}
