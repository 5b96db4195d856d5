//! Runs the manual. A `yaml`, `csv` or `json` block that follows a line ending in its `` `file name`: `` is written
//! to that file, and each `sendra` line of an `sh` block is run, against the demo API, for the exit code that its
//! comment gives or else 0.

use crate::support::{Demo, Project, alone, repository, tree};

/// The addresses that the manual uses for the editions of the demo API.
const PORTS: [(&str, &str); 3] =
    [("http://127.0.0.1:8080", "buggy"), ("http://127.0.0.1:8081", "fixed"), ("http://127.0.0.1:8082", "next")];

fn follow(page: &str, text: &str) -> usize {
    let (project, mut ran) = (Project::new(), 0);
    let servers = PORTS.map(|(_, edition)| Demo::start(edition));
    let local = |text: &str| {
        PORTS.iter().zip(&servers).fold(text.to_owned(), |text, ((address, _), demo)| text.replace(address, &demo.url))
    };
    project.copy("requests", "requests");
    let parts: Vec<_> = text.split("```").collect();
    for pair in parts.as_chunks::<2>().0 {
        let (language, block) = pair[1].split_once('\n').unwrap();
        if let Some(name) = pair[0]
            .trim_end()
            .strip_suffix("`:")
            .and_then(|before| before.rsplit('`').next())
            .filter(|_| language != "sh")
        {
            project.write(name, local(block));
        } else if language == "yaml" {
            sendra_core::text::yaml::any_value(block).unwrap_or_else(|error| panic!("{page}: {error}"));
        }
        for line in block
            .lines()
            .filter_map(|line| line.strip_prefix("sendra "))
            .filter(|line| language == "sh" && !line.contains("--serve"))
        {
            let (line, comment) = line.split_once(" # ").unwrap_or((line, ""));
            let (line, target) = line.split_once(" > ").unwrap_or((line, "stdout"));
            let output = project.run_with(&local(line), &[("LIBRARY_PASSWORD", "open sesame")]);
            assert_eq!(
                output.code,
                Some(comment.strip_prefix("exits ").map_or(0, |code| code[..1].parse().unwrap())),
                "{page}: sendra {line}\n{}\n{}",
                output.stdout,
                output.stderr
            );
            project.write(target.trim(), output.stdout);
            ran += 1;
        }
    }
    ran
}

#[test]
fn every_command_and_example_in_the_manual_works() {
    let _turn = alone();
    let readme = ("README.md".to_owned(), std::fs::read_to_string(repository().join("README.md")).unwrap());
    let ran: usize = tree(&repository().join("docs"))
        .into_iter()
        .chain([readme])
        .filter(|(name, _)| name.ends_with(".md"))
        .map(|(name, text)| follow(&name, &text))
        .sum();
    assert!(ran > 30, "{ran}");
}

#[test]
fn the_manual_names_every_setting_and_check() {
    let manual: String = tree(&repository().join("docs")).into_iter().map(|(_, text)| text).collect();
    let keys = sendra_core::settings::Settings::default().entries().map(|entry| entry.key).collect::<Vec<_>>();
    assert_eq!(keys.iter().find(|key| !manual.contains(&format!("{}`", key.split_once('.').unwrap().1))), None);
}

#[test]
fn the_demo_does_all_that_it_says() {
    let _turn = alone();
    Project::new().run("demo").exits(0).says("risk: 1 high, 1 medium, 1 low").says("What to try next");
}
