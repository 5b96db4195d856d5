//! The rows of a data file.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::Variable;
use crate::text::{files, yaml};
use crate::{Error, Result};

pub(crate) type Row = BTreeMap<String, Variable>;

/// A JSON or YAML list of objects, or else a table whose first row names its columns.
pub(crate) fn rows(path: &Path) -> Result<Vec<Row>> {
    let text = files::read_text(path)?;
    let rows = if files::has_extension(path, "json") || files::is_yaml(path) { objects(&text) } else { table(&text) };
    rows.and_then(|rows| if rows.is_empty() { Err("has no rows".into()) } else { Ok(rows) })
        .map_err(|error| error.without_excerpt().in_file(path))
}

fn objects(text: &str) -> Result<Vec<Row>> {
    let row = |item: &Value| {
        Some(item.as_object()?.iter().map(|(name, value)| (name.clone(), Variable::Typed(value.clone()))).collect())
    };
    yaml::exact_value(text)?
        .as_array()
        .and_then(|items| items.iter().map(row).collect())
        .ok_or("must be a list of objects, one for each row".into())
}

fn table(text: &str) -> Result<Vec<Row>> {
    let is_blank = |line: &&str| line.trim_matches([',', ';', '\t', '|', ' ', '"', '\r']).is_empty();
    // Excel names the separator on a first line of its own.
    let named = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    let header = text.split(['\n', '\r']).find(|line| !is_blank(line)).unwrap_or_default();
    let unquoted: String = header.split('"').step_by(2).collect();
    let separator = named
        .or(b"|\t;,".iter().copied().max_by_key(|mark| unquoted.matches(char::from(*mark)).count()))
        .unwrap_or(b',');
    // The reader lets an open quote swallow the rest of the file. It then swallows this last row too.
    let marked = format!("{text}\n\0");
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(marked.as_bytes());
    let mut records = reader
        .records()
        .skip(usize::from(named.is_some()))
        .collect::<std::result::Result<Vec<_>, _>>()
        .map_err(Error::new)?;

    let at = |record: &csv::StringRecord, cause: String| Error {
        line: record.position().map(|position| position.line() as usize),
        ..Error::new(cause)
    };
    if let Some(last) = records.pop().filter(|last| last.as_slice() != "\0") {
        return Err(at(&last, "a quote in this row is never closed".into()));
    }
    let mut records = records.iter().filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
    let Some(header) = records.next() else { return Ok(vec![]) };
    let names: Vec<_> = header.iter().map(str::trim).collect();
    if let Some((_, twice)) =
        names.iter().enumerate().find(|(index, name)| !name.is_empty() && names[..*index].contains(name))
    {
        return Err(at(header, format!("two columns are called `{twice}`")));
    }
    let columns = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    // People who type `id, name` put a space after each separator.
    let is_spaced = header.len() > 1 && header.iter().skip(1).all(|name| name.starts_with(' '));
    let row = |record: &csv::StringRecord| {
        let is_unnamed = |(index, cell): (usize, &str)| {
            !cell.trim().is_empty() && names.get(index).is_none_or(|name| name.is_empty())
        };
        if record.len() < columns || record.iter().enumerate().any(is_unnamed) {
            let cause = format!(
                "this row does not fit the columns that the first row names ({}); that row must name every column, and a cell that holds `{}` needs quotes",
                names.join(", "),
                char::from(separator)
            );
            return Err(at(record, cause));
        }
        let cell = |text: &str| Variable::Text(if is_spaced { text.trim() } else { text }.replace("\r\n", "\n"));
        Ok(names.iter().zip(record).map(|(name, text)| ((*name).to_owned(), cell(text))).collect())
    };
    records.map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_read_alike_however_they_were_saved() {
        let clean = format!("{:?}", table("id,name\n1,\"a,b\"\n").unwrap());
        for saved in
            ["id;name\r\n1;a,b\r\n;\r\n", "\nid\tname\n\n1\ta,b", "sep=;\nid;name\n1;a,b\n", "\"id\"|\"name\"\r1|a,b\r"]
        {
            assert_eq!(format!("{:?}", table(saved).unwrap()), clean, "{saved:?}");
        }
        assert_eq!(table("id,name\n1,a\n2,a,b\n").unwrap_err().line, Some(3));
        assert_eq!(table("id,name\n1,\"a\n2,b\n").unwrap_err().line, Some(2));
    }
}
