.PHONY: check-files
CHECKS += check-files

# The tests of files again, on a real S3 server in place of the harness's own store.
check-files: .tools/minio/bin/minio binaries
	@scripts/install.sh redis postgres curl jq openssl
	TEST_MINIO_SERVER="$(CURDIR)/$<" cargo test --locked --workspace --test api files::

.tools/minio/bin/minio: PACKAGE = minio-server=2025.01.20
.tools/minio/bin/minio:
	$(from-conda-forge)
