package harness

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
)

// zips holds each function's deployment package for this machine, by its file name.
var zips = sync.OnceValues(func() (map[string][]byte, error) {
	programs, err := os.ReadDir(binaries)
	all := map[string][]byte{}
	for _, program := range programs {
		var zipped bytes.Buffer
		archive, header := zip.NewWriter(&zipped), &zip.FileHeader{Name: "bootstrap", Method: zip.Deflate}
		header.SetMode(0o755)
		code, readErr := os.ReadFile(filepath.Join(binaries, program.Name()))
		entry, createErr := archive.CreateHeader(header)
		if err := errors.Join(readErr, createErr); err != nil {
			return nil, err
		}
		if _, err := entry.Write(code); err != nil {
			return nil, err
		}
		err = errors.Join(err, archive.Close())
		all[program.Name()+".zip"] = zipped.Bytes()
	}
	return all, err
})

// WriteZips writes the functions' zips into a new folder, as make build does, but with binaries that the simulator can run.
func (h *Harness) WriteZips(folder string) {
	h.T.Helper()
	all, err := zips()
	h.Must(errors.Join(err, os.Mkdir(folder, 0o700)))
	for name, data := range all {
		h.Must(os.WriteFile(filepath.Join(folder, name), data, 0o600))
	}
}
