//! A private CA and a server certificate, generated at run time.

use std::path::Path;
use std::process::Command;

use crate::run_command;

pub struct Certificates {
    pub ca_pem: String,
}

impl Certificates {
    /// Writes `ca.pem`, `server.pem` and `server.key` to `directory`. The server certificate's only
    /// subject alternative names are `127.0.0.1` and `0.0.0.0`.
    pub fn create(directory: &Path) -> Self {
        let request = "req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
        std::fs::write(directory.join("server.ext"), "subjectAltName=IP:127.0.0.1,IP:0.0.0.0")
            .unwrap();
        for arguments in [
            &format!("{request} -x509 -subj /CN=test-ca -keyout ca.key -out ca.pem"),
            &format!("{request} -subj /CN=server -keyout server.key -out server.csr"),
            "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -sha256 \
             -extfile server.ext -out server.pem",
        ] {
            run_openssl(directory, arguments);
        }
        Self { ca_pem: std::fs::read_to_string(directory.join("ca.pem")).unwrap() }
    }

    /// Returns the PEM of a new CA, which has signed no running server's certificate.
    pub fn unrelated_ca() -> String {
        Self::create(tempfile::tempdir().unwrap().path()).ca_pem
    }
}

/// Runs `openssl` in `directory` with space-separated `arguments`, and returns its stdout.
pub fn run_openssl(directory: &Path, arguments: &str) -> String {
    run_command(Command::new("openssl").current_dir(directory).args(arguments.split_whitespace()))
}
