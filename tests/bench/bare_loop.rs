//! The least that ureq, rayon and serde_yaml can do with a folder of request files: no limits, secrets or reports.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

#[derive(serde::Deserialize)]
struct File {
    url: String,
    assertions: Checks,
}

#[derive(serde::Deserialize)]
struct Checks {
    status: u16,
    json: BTreeMap<String, Value>,
}

pub fn run(folder: &Path) {
    const JOBS: usize = 16;
    let config =
        ureq::Agent::config_builder().proxy(None).max_idle_connections(JOBS).max_idle_connections_per_host(JOBS);
    let agent = config.build().new_agent();
    let paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let passes = |path| {
        let file: File = serde_yaml::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let mut reply = agent.get(&file.url).call().unwrap();
        let body: Value = serde_json::from_slice(&reply.body_mut().read_to_vec().unwrap()).unwrap();
        reply.status() == file.assertions.status
            && file.assertions.json.iter().all(|(path, value)| body[&path["$.".len()..]] == *value)
    };
    assert!(
        rayon::ThreadPoolBuilder::new().num_threads(JOBS).build().unwrap().install(|| paths.par_iter().all(passes))
    );
}
