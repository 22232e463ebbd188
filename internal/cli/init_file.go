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

// configFile is a config as init found it on disk.
type configFile struct {
	// path is past any symbolic links, so that they stay links.
	path string
	// data and info are nil where there is no file yet.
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

// followLinks also follows a link to a file that doesn't exist yet, which filepath.EvalSymlinks refuses.
func followLinks(path string) (string, error) {
	const mostLinks = 40
	for range mostLinks {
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

// replace leaves the old file or the new, wherever the process ends.
func (f configFile) replace(data []byte) error {
	mode := fs.FileMode(0o666)
	if f.info != nil {
		if mode = f.info.Mode().Perm(); mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(f.path), ".cutover-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("its folder can't be written to (%w)", errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(draft.Name()) }() // it is gone once renamed
	_, err = draft.Write(data)
	if f.info != nil {
		// The umask applies only to a new config.
		err = errors.Join(err, draft.Chmod(mode))
	}
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	// Reading the account takes long enough for someone to save an edit.
	if now, err := openConfigFile(f.path); err != nil || !bytes.Equal(now.data, f.data) {
		return errors.New("it was changed while the account was being read")
	}
	return os.Rename(draft.Name(), f.path)
}
