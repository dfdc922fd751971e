//! Decodes the lists that scripts return.

use redis::{FromRedisValue, ParsingError, Value};

use super::reply::{FlatList, ReplyReader};

/// A type whose fields are consecutive elements of a list.
pub trait ReadFields: Sized {
    fn read_fields(reader: &mut ReplyReader) -> Result<Self, ParsingError>;
}

impl ReplyReader {
    pub fn is_empty(&self) -> bool {
        self.values.len() == 0
    }

    /// Decodes the next element.
    pub fn read<T: FromRedisValue>(&mut self) -> Result<T, ParsingError> {
        T::from_redis_value(self.values.next().ok_or("the script's reply has too few elements")?)
    }

    /// Decodes a count, and then that many elements.
    pub fn read_list<T: FromRedisValue>(&mut self) -> Result<Vec<T>, ParsingError> {
        (0..self.read::<usize>()?).map(|_| self.read()).collect()
    }
}

impl FromRedisValue for ReplyReader {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        match value {
            Value::Array(values) => Ok(Self { values: values.into_iter() }),
            _ => Err("the script's reply is not a list".into()),
        }
    }
}

impl<T: ReadFields> FromRedisValue for FlatList<T> {
    fn from_redis_value(value: Value) -> Result<Self, ParsingError> {
        let (mut reader, mut items) = (ReplyReader::from_redis_value(value)?, Vec::new());
        while !reader.is_empty() {
            items.push(T::read_fields(&mut reader)?);
        }
        Ok(Self(items))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reply;

    reply! {
        #[derive(Debug, PartialEq)]
        "row": struct Row {
            is_new: bool,
            count: Option<u32>,
        }
    }

    #[test]
    fn flat_list_is_split_into_structs() {
        let values = vec![Value::Int(1), Value::Int(7), Value::Int(0), Value::Nil];
        let FlatList::<Row>(rows) = FlatList::from_redis_value(Value::Array(values)).unwrap();
        let expected = [Row { is_new: true, count: Some(7) }, Row { is_new: false, count: None }];
        assert_eq!(rows, expected);
    }

    #[test]
    fn truncated_reply_is_an_error() {
        assert!(Row::from_redis_value(Value::Array(vec![Value::Int(1)])).is_err());
        assert!(Row::from_redis_value(Value::Nil).is_err());
    }
}
