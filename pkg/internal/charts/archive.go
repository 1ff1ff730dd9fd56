package charts

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Unpack reads a chart from a .tgz. The chart is the archive's top folder, unless folder names another.
func Unpack(archive []byte, folder string) (*Chart, error) {
	var spent budget
	files, err := unpack(archive, folder, &spent)
	if err != nil {
		return nil, err
	}
	return assemble(files, &spent, 0)
}

func unpack(archive []byte, folder string, spent *budget) ([]File, error) {
	stream, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, errors.New("it is not a gzipped tar archive")
	}
	var files []File
	for entries := tar.NewReader(stream); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, fmt.Errorf("the archive is damaged: %w", err)
		}
		if err := spent.spend(header.Size); err != nil {
			return nil, err
		}
		name := path.Clean(strings.ReplaceAll(header.Name, `\`, "/"))
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the archive's path %q leads out of its folder", header.Name)
		}
		name, inside := inFolder(name, folder)
		if !inside || header.Typeflag != tar.TypeReg {
			continue
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(entries, data); err != nil {
			return nil, fmt.Errorf("the archive is damaged: %w", err)
		}
		files = append(files, File{name, bytes.TrimPrefix(data, byteOrderMark)})
	}
}

func inFolder(name, folder string) (string, bool) {
	if folder == "" {
		_, rest, found := strings.Cut(name, "/")
		return rest, found
	}
	return strings.CutPrefix("/"+name, strings.TrimSuffix(path.Clean("/"+folder), "/")+"/")
}

// Pack returns a .tgz that Unpack and Helm read back as this chart. Equal charts give equal bytes.
func (c *Chart) Pack() ([]byte, error) {
	var archive bytes.Buffer
	stream := gzip.NewWriter(&archive)
	entries := tar.NewWriter(stream)
	var failure error
	c.Walk(func(folder string, part *Chart) {
		for _, file := range part.Files {
			header := &tar.Header{Name: c.Metadata.Name + "/" + folder + file.Name, Mode: 0o644, Size: int64(len(file.Data))}
			failure = errors.Join(failure, entries.WriteHeader(header))
			_, err := entries.Write(file.Data)
			failure = errors.Join(failure, err)
		}
	})
	failure = errors.Join(failure, entries.Close(), stream.Close())
	return archive.Bytes(), failure
}
