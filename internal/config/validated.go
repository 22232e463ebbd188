package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
)

// seal starts the output of MarshalValidated. It holds the checksum of all that follows. Parse ignores x- keys.
const seal = `{"x-checksum":"%08x",`

var sealSize = len(fmt.Sprintf(seal, 0))

// MarshalValidated returns a valid config as the JSON that the Lambda functions load. Validation would take most of a cold
// start, so Load skips it while the checksum matches. If the JSON was edited, Load validates it like any other file.
func (c *Config) MarshalValidated() ([]byte, error) {
	data, err := json.Marshal(c)
	if err != nil {
		return nil, fmt.Errorf("write the config as JSON: %w", err)
	}
	members := data[len("{"):]
	return append(sealOf(members), members...), nil
}

func sealOf(members []byte) []byte { return fmt.Appendf(nil, seal, crc32.ChecksumIEEE(members)) }

// unship decodes the unchanged output of MarshalValidated. It returns nil for anything else.
func unship(data []byte) *Config {
	if len(data) < sealSize || !bytes.Equal(data[:sealSize], sealOf(data[sealSize:])) {
		return nil
	}
	var shipped struct {
		Checksum string `json:"x-checksum"`
		Config
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	// Keys that a newer version of cutover wrote must not be dropped silently.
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
