package cli

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// configFile is the config file as init found it on disk.
type configFile struct {
	// path has its symbolic links resolved, so that replacing the file leaves the links in place.
	path string
	// data and info are nil if the file doesn't exist yet.
	data []byte
	info fs.FileInfo
}

func openConfigFile(name string) (configFile, error) {
	path, err := followLinks(name)
	if err != nil {
		return configFile{}, fmt.Errorf("find %s: %w", name, err)
	}
	f := configFile{path: path}
	switch f.info, err = os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case err != nil:
		return f, err
	case !f.info.Mode().IsRegular():
		return f, fmt.Errorf("%s is not a plain file; name one with --config", name)
	}
	f.data, err = os.ReadFile(path)
	return f, err
}

// followLinks resolves symbolic links. Unlike filepath.EvalSymlinks, it also follows a link to a file that doesn't
// exist yet.
func followLinks(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		folder, base := filepath.Split(path)
		folder, err := filepath.EvalSymlinks(folder + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, base)
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + string(filepath.Separator) + target
		}
	}
	return "", errors.New("its links go round in a circle")
}

// replace writes the file atomically: if the process is killed, either the old or the new content remains.
func (f configFile) replace(data []byte) error {
	mode := fs.FileMode(0o666)
	if f.info != nil {
		if mode = f.info.Mode().Perm(); mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	temp, err := os.OpenFile(filepath.Join(filepath.Dir(f.path), ".cutover-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("its folder can't be written to (%w)", errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(temp.Name()) }() // After the rename there is nothing to remove.
	_, err = temp.Write(data)
	if f.info != nil {
		// Keep an existing file's mode exactly. The umask should apply only to a new config.
		err = errors.Join(err, temp.Chmod(mode))
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	// Reading the account takes long enough for someone to save an edit, which the rename would overwrite.
	if now, err := openConfigFile(f.path); err != nil || !bytes.Equal(now.data, f.data) {
		return errors.New("it was changed while the account was being read")
	}
	return os.Rename(temp.Name(), f.path)
}
