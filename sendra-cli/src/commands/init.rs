//! `sendra init`: a project's folder.

use std::path::Path;

use sendra_core::text::files;

use crate::exit::{Exit, OrExit};
use crate::terminal::{Out, say};

const CONFIG: &str = "\
# yaml-language-server: $schema=schema/config.schema.json
# Settings for every request of this project. Each is shown with its default, or an example.

# headers: {X-Team: blue}
# timeout_seconds: 30
# follow_redirects: true
# cookie_jar: false
# proxy: http://proxy.example.com:3128
# ca_cert: ca.pem
# client_cert: {cert: client.pem, key: client.key}
# snapshot: {ignore: [$..updated_at]}
";

const ENVIRONMENT: &str = "\
# yaml-language-server: $schema=../schema/environment.schema.json
# Variables for {{name}} in request files. Other files in this folder are chosen with --env NAME.
# ${NAME} reads the process's environment, and what it reads is masked in all output.

# base_url: http://localhost:8080
# token: ${API_TOKEN}
# auth: {bearer: '{{token}}'}
";

pub fn run(out: &mut Out) -> Exit {
    let root = Path::new(".sendra");
    std::fs::create_dir(root).map_err(|error| format!(".sendra cannot be created: {error}")).or_exit(1)?;
    for (path, text) in
        [(root.join("config.yaml"), CONFIG), (root.join("environments").join("default.yaml"), ENVIRONMENT)]
    {
        files::write(&path, text).or_exit(1)?;
        say!(out, "wrote {}", path.display());
    }
    super::schema::write(root, out)
}
