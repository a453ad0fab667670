package writers

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// Of opens f again without sharing write access, which Windows refuses
// exactly when someone has the file open for writing.
func Of(f *os.File) Answer {
	name := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetFinalPathNameByHandle(windows.Handle(f.Fd()), &name[0], uint32(len(name)), 0); err != nil {
		return Unknown
	}
	handle, err := windows.CreateFile(&name[0], windows.GENERIC_READ,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING, 0, 0)
	switch {
	case errors.Is(err, windows.ERROR_SHARING_VIOLATION):
		return Yes
	case err != nil || windows.CloseHandle(handle) != nil:
		return Unknown
	}
	return No
}
