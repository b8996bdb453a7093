<?php

function dbDelta( $sql ) {
	$for_sqlite = array(
		'CREATE TABLE'                                => 'CREATE TABLE IF NOT EXISTS',
		'bigint(20) unsigned NOT NULL AUTO_INCREMENT' => 'INTEGER',
		' unsigned'                                   => '',
	);
	$GLOBALS['wpdb']->pdo->exec( strtr( $sql, $for_sqlite ) );
}
