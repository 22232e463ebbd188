package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
)

// seal opens a shipped config with the checksum of all that follows it. Parse passes over x- keys.
const seal = `{"x-checksum":"%08x",`

var sealSize = len(fmt.Sprintf(seal, 0))

// MarshalValidated is a valid config as the functions get it. Validating takes most of a function's start, so
// Load takes this form on trust for as long as it is unchanged, and validates it like any other file if not.
func (c *Config) MarshalValidated() ([]byte, error) {
	data, err := json.Marshal(c)
	if err != nil {
		return nil, fmt.Errorf("write the config as JSON: %w", err)
	}
	members := data[len("{"):]
	return append(sealOf(members), members...), nil
}

func sealOf(members []byte) []byte { return fmt.Appendf(nil, seal, crc32.ChecksumIEEE(members)) }

// unship returns nil for anything but what Shipped wrote.
func unship(data []byte) *Config {
	if len(data) < sealSize || !bytes.Equal(data[:sealSize], sealOf(data[sealSize:])) {
		return nil
	}
	var shipped struct {
		Checksum string `json:"x-checksum"`
		Config
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A newer stack's keys must not be dropped in silence.
	decoder.DisallowUnknownFields()
	if decoder.Decode(&shipped) != nil {
		return nil
	}
	for name, service := range shipped.Services {
		service.Name = name
		shipped.Services[name] = service
	}
	return &shipped.Config
}
