CREATE TABLE `Mixed.Case` (
  `id` int NOT NULL,
  `name` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `Mixed.Case` VALUES (2,'odd');
CREATE TABLE `amounts` (
  `id` int NOT NULL,
  `name` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `amounts` VALUES (2,'old');
INSERT INTO `amounts` VALUES (4,'old');
INSERT INTO `amounts` VALUES (7,'old');
INSERT INTO `amounts` VALUES (9,'old');
CREATE TABLE `bands` (
  `id` int NOT NULL,
  `name` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `bands` VALUES (15,'middle');
CREATE TABLE `copies` (
  `id` int NOT NULL,
  `name` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `copies` VALUES (1,'everywhere');
CREATE TABLE `kintsugi$meta` (
  `kind` varchar(16) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `version` bigint NOT NULL,
  `body` longtext COLLATE utf8mb4_0900_bin NOT NULL,
  PRIMARY KEY (`kind`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
INSERT INTO `kintsugi$meta` VALUES ('catalog','',8,'{\"format\":1,\"value\":{\"version\":8,\"cluster\":\"to6wzhwvunipnmgu\",\"shards\":[\"s1\",\"s2\",\"s3\"],\"place\":1,\"buckets\":{\"version\":1,\"shards\":[0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0,1,2,0]},\"tables\":{\"Mixed.Case\":{\"id\":\"wwxbsyxpvawsi5d3\",\"table\":{\"name\":\"Mixed.Case\",\"columns\":[{\"name\":\"id\",\"type\":{\"base\":\"int\",\"not_null\":true}},{\"name\":\"name\",\"type\":{\"base\":\"varchar\",\"length\":20,\"collation\":\"utf8mb4_0900_ai_ci\"}}],\"indexes\":[{\"name\":\"PRIMARY\",\"columns\":[0],\"primary\":true,\"unique\":true}],\"collation\":\"utf8mb4_0900_ai_ci\"},\"placement\":{\"spread\":\"hash\",\"key\":\"id\"}},\"amounts\":{\"id\":\"xhbxr6mzkqnuhkgq\",\"table\":{\"name\":\"amounts\",\"columns\":[{\"name\":\"id\",\"type\":{\"base\":\"int\",\"not_null\":true}},{\"name\":\"name\",\"type\":{\"base\":\"varchar\",\"length\":20,\"collation\":\"utf8mb4_0900_ai_ci\"}}],\"indexes\":[{\"name\":\"PRIMARY\",\"columns\":[0],\"primary\":true,\"unique\":true}],\"collation\":\"utf8mb4_0900_ai_ci\"},\"placement\":{\"spread\":\"hash\",\"key\":\"id\"}},\"bands\":{\"id\":\"6c4ff3nunqcimll5\",\"table\":{\"name\":\"bands\",\"columns\":[{\"name\":\"id\",\"type\":{\"base\":\"int\",\"not_null\":true}},{\"name\":\"name\",\"type\":{\"base\":\"varchar\",\"length\":20,\"collation\":\"utf8mb4_0900_ai_ci\"}}],\"indexes\":[{\"name\":\"PRIMARY\",\"columns\":[0],\"primary\":true,\"unique\":true}],\"collation\":\"utf8mb4_0900_ai_ci\"},\"placement\":{\"spread\":\"range\",\"key\":\"id\",\"bounds\":[\"10\",\"20\"]},\"first_id\":1,\"origin\":\"lc42nt2yxclacjjy\"},\"copies\":{\"id\":\"augzkndwbht5j4ei\",\"table\":{\"name\":\"copies\",\"columns\":[{\"name\":\"id\",\"type\":{\"base\":\"int\",\"not_null\":true}},{\"name\":\"name\",\"type\":{\"base\":\"varchar\",\"length\":20,\"collation\":\"utf8mb4_0900_ai_ci\"}}],\"indexes\":[{\"name\":\"PRIMARY\",\"columns\":[0],\"primary\":true,\"unique\":true}],\"collation\":\"utf8mb4_0900_ai_ci\"},\"placement\":{\"spread\":\"replicated\"}},\"far\":{\"id\":\"uytqogwkxi6dbzal\",\"table\":{\"name\":\"far\",\"columns\":[{\"name\":\"id\",\"type\":{\"base\":\"int\",\"not_null\":true},\"auto_increment\":true},{\"name\":\"name\",\"type\":{\"base\":\"varchar\",\"length\":20,\"collation\":\"utf8mb4_0900_ai_ci\"}}],\"indexes\":[{\"name\":\"PRIMARY\",\"columns\":[0],\"primary\":true,\"unique\":true}],\"collation\":\"utf8mb4_0900_ai_ci\"},\"placement\":{\"spread\":\"shard\",\"shard\":\"s3\"}},\"words\":{\"id\":\"tfk7xlkqr7xf3ju5\",\"table\":{\"name\":\"words\",\"columns\":[{\"name\":\"word\",\"type\":{\"base\":\"varchar\",\"not_null\":true,\"length\":20,\"collation\":\"utf8mb4_0900_ai_ci\"}}],\"indexes\":[{\"name\":\"PRIMARY\",\"columns\":[0],\"primary\":true,\"unique\":true}],\"collation\":\"utf8mb4_0900_ai_ci\"},\"placement\":{\"spread\":\"hash\",\"key\":\"word\"}}},\"views\":{\"total\":{\"name\":\"total\",\"columns\":[{\"name\":\"n\",\"type\":{\"base\":\"bigint\",\"not_null\":true},\"default\":\"\'0\'\"}],\"select\":\"SELECT COUNT(*) AS n FROM amounts\",\"selected\":[\"n\"]}}}}');
INSERT INTO `kintsugi$meta` VALUES ('write','shz5bk4b5m6rklkj',1,'{\"format\":1,\"value\":{\"id\":\"shz5bk4b5m6rklkj\",\"state\":\"ready\",\"names\":[\"s1\",\"s2\",\"s3\"],\"place\":1,\"shards\":[0,1,2],\"tables\":[\"amounts\"],\"parts\":1}}');
CREATE TABLE `kintsugi$redo` (
  `id` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `part` bigint NOT NULL,
  `body` longblob NOT NULL,
  PRIMARY KEY (`id`,`part`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin;
INSERT INTO `kintsugi$redo` VALUES ('shz5bk4b5m6rklkj',0,0x910B447B227461626C6573223A7B22616D6F756E74050B146E616D65223A15122C2C22636F6C756D6E73223A5B151D206964222C2274797065013108626173013158696E74222C226E6F745F6E756C6C223A747275657D7D2C1551053B4236004C76617263686172222C226C656E677468223A32300573946C6174696F6E223A22757466386D62345F303930305F61695F6369227D7D5D2C22696E64657801BE19971C5052494D4152592205410DB428305D2C227072696D61727909941C2C22756E697175650DA2005D05E16E6E00442C22726F7773223A397D7D2C226368616E670D765873657269616C223A312C226B696E64223A2264656C657401E6086B65790D7C256432500108627974014108353132211E11450032154514696E736572742161219F4E3B007C3436347D5D7D0AFFFFFFFFA80000001000000000000A000C000A00090004000A1114200104000800080000000108010618000002000000400512140000D8FFFFFF013C0014013F08000501010C010A00040502092C046332014C18140010000F000E0D46012801040018012D0C0002011C050820000008000C000800070526100000000140011E1000000063310510000001B000C815704800000C001600140013000C0004000C0000007801151920000301CA00180554010A093800680DBC052901B6050656050000200D17110801F80112006001051968157805150D05212821040D0F05071110110801240119111000070D0000090D0000000D00000015004721480153010851001500BC004815005700000D00002015000700380D00000C15001F00001500231003000000064D141160086E65771503014B1CFFFFFFFF00000000);
CREATE TABLE `words` (
  `word` varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_0900_ai_ci NOT NULL,
  PRIMARY KEY (`word`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci ROW_FORMAT=DYNAMIC;
INSERT INTO `words` VALUES ('Émile');
