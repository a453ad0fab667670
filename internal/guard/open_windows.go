package guard

import (
	"os"
	"path/filepath"
)

// openShared opens with FILE_SHARE_DELETE, which os.Root asks for and os.Open
// does not. Without it a reader would block the producer's own rotation.
func openShared(path string) (*os.File, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(filepath.Dir(path), filepath.Base(path))
}
