package config

import (
	"fmt"
	"io"
	"os"
)

// HoldsOneService reports whether the file at path has the keys of one service, as terraform/service takes them, and so is
// no installation's config.
func HoldsOneService(path string) bool {
	// Reading a pipe would leave nothing for Load.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	data, err := readFile(path)
	root := newLoader(data).Root
	return err == nil && root.Get("services") == nil && (root.Get("ecs") != nil || root.Get("asg") != nil)
}

// LoadService reads the file at path as ParseService does, with no installation to hold it against. It assumes that the
// service's network exists.
func LoadService(name, path string) (Service, error) {
	data, err := readFile(path)
	if err != nil {
		return Service{}, err
	}
	root := newLoader(data).Root
	installation := &Config{Network: &Network{}}
	if root.Get("services") != nil {
		if installation, err = Parse(path, data); err != nil {
			return Service{}, err
		}
	} else if network := root.Get("network"); network != nil && networkName.allows(network.Text) {
		installation.Networks = map[string]*Network{network.Text: {}}
	}
	return installation.ParseService(name, path, data)
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read config: %w", err)
	}
	return data, nil
}
