#!/usr/bin/env bash
# Packs a finished build into a .tar.xz that runs from any folder on a machine with only the NVIDIA
# driver and CUDA. Everything is under one folder, open-cuinfer/.
set -euo pipefail
shopt -s nullglob
# shellcheck source=scripts/parts/common.sh
source "$(dirname -- "$0")/parts/common.sh"

# The other machine has its own C and C++ runtimes, driver and CUDA libraries.
readonly provided='^(ld-linux|linux-vdso|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.|libcu(da|blas|dnn)|libnv)'

copy_programs() {
  local program
  for program in conformance perf report embed; do
    if [[ -x $build/bin/$program ]]; then
      cp "$build/bin/$program" "$tree/bin/"
    else
      say "Left out, since $build has not built it: bin/$program" >&2
    fi
  done
  [[ -n $(ls "$tree/bin") ]] || die "$exit_usage" "$build holds no programs; run ./run build first"
}

copy_our_libraries() {
  local library
  for library in "$build"/lib/libcuinfer{,_emulated,_cudnn}.so*; do cp -P "$library" "$tree/lib/"; done
  [[ -e $tree/lib/libcuinfer.so ]] || say "Left out, since $build has not built it: libcuinfer.so" >&2
}

# A distribution's library travels with its licence.
copy_notice() {
  local package
  package=$(dpkg-query --search "*/${1##*/}" 2>/dev/null) || return 0
  package=${package%%:*}
  if [[ -f /usr/share/doc/$package/copyright ]]; then
    install -D -m 644 "/usr/share/doc/$package/copyright" "$tree/share/doc/$package/copyright"
  fi
}

copy_dependencies() {
  local file name arrow path
  for file in "$tree"/{bin,lib}/*; do
    while read -r name arrow path; do
      [[ $arrow == '=>' && ! $name =~ $provided && ! -e $tree/lib/$name ]] || continue
      path=${path% (0x*}
      [[ -f $path ]] || die "$exit_machine" "${file##*/} needs $name, which is not on this machine"
      cp -L "$path" "$tree/lib/$name"
      copy_notice "$path"
    done < <(ldd "$build/${file#"$tree"/}")
  done
}

# A program's search path does not cover what its libraries need, so each file gets its own.
make_relocatable() {
  local file
  for file in "$tree"/{bin,lib}/*; do
    [[ -L $file ]] || patchelf --set-rpath "\$ORIGIN/../lib" "$file"
  done
}

copy_data() {
  cp -RL "$root/configs" "$root"/perf/*.py "$tree/share/cuinfer/"
  cp -R "$root/lib/include" "$tree/"
}

(($# == 2)) || die "$exit_usage" "usage: scripts/bundle.sh BUILD_DIR OUT.tar.xz"
build=$1 archive=$2
[[ -d $build/bin ]] || die "$exit_usage" "$build is not a finished build; run ./run build first"
[[ ! -d $archive ]] || die "$exit_usage" "$archive is a folder; name the archive to write"
for tool in patchelf xz; do
  have "$tool" || die "$exit_machine" "$tool is missing; ./run bundle installs it"
done

scratch=$(mktemp -d)
draft=$archive.$$.part
trap 'rm -rf -- "$scratch" "$draft"' EXIT
tree=$scratch/open-cuinfer
mkdir -p "$tree"/{bin,lib,share/cuinfer} "$(dirname -- "$archive")"

copy_programs
copy_our_libraries
copy_dependencies
make_relocatable
copy_data
tar -C "$scratch" --sort=name --owner=0 --group=0 -c open-cuinfer | xz -1 --threads=0 >"$draft" ||
  die "$exit_machine" "cannot write $archive"
mv -- "$draft" "$archive"
say "Wrote $archive ($(du -h -- "$archive" | cut -f1))"
