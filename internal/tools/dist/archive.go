package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// file is an entry of an archive. It has no owner, time or umask from the build machine, so archives are reproducible.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

const (
	regular    fs.FileMode = 0o644
	executable fs.FileMode = 0o755
)

// modified is the modification time of every file. A zip can't hold a time before 1980.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// writeTarGz puts the files in a folder named top.
func writeTarGz(out io.Writer, top string, files []file) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b file) int { return strings.Compare(a.name, b.name) }) {
		header := &tar.Header{Name: path.Join(top, f.name), Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func zipOf(f file) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
	header.SetMode(f.mode)
	entry, err := archive.CreateHeader(header)
	if err != nil {
		return nil, err
	}
	_, err = entry.Write(f.data)
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}
