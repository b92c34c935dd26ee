#!/bin/bash
# Makes an account with all rights on MYSQL_DATABASE, at the first start of MySQL's image.
# The image's own MYSQL_PASSWORD goes into SQL unquoted, so a password with ' or \ breaks it.
MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysql --user=root --default-character-set=utf8mb4 --binary-mode <<SQL
SET sql_log_bin = 0;
SET @password = CONVERT(X'$(printf %s "$ACCOUNT_PASSWORD" | od -An -v -tx1 | tr -d ' \n')' USING utf8mb4);
SET @create = CONCAT('CREATE USER \`$ACCOUNT_NAME\` IDENTIFIED BY ', QUOTE(@password));
PREPARE create_account FROM @create;
EXECUTE create_account;
GRANT ALL ON \`$MYSQL_DATABASE\`.* TO \`$ACCOUNT_NAME\`;
SQL
